// SPDX-License-Identifier: MIT
#include "io/target.h"

#include "core/error.h"
#include "io/path.h"
#include "io/readers.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define STDOUT_NAME "standard output"

int dmaring_target_check(struct target *target, const char *name,
			 const struct dmaring_sink_config *config)
{
	bool is_stdout = !strcmp(name, "-") || !strcmp(name, "/dev/stdout");
	struct stat status;

	*target = (struct target){ .path = strdup(is_stdout ? STDOUT_NAME : name),
				   .fd = -1,
				   .mode = 0666 };
	if (!target->path)
		return dmaring_fail_memory();
	if (is_stdout) {
		target->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		if (isatty(target->fd))
			return dmaring_fail(
				EINVAL,
				"standard output is a terminal, and samples are not text. Redirect it, or name a file");
	}
	if (is_stdout ? fstat(target->fd, &status) : stat(name, &status)) {
		target->regular = true;
		if (errno == ENOENT && !lstat(name, &status))
			return dmaring_fail(
				ENOENT,
				"%s is a link to a file that does not exist. Name that file", name);
		return errno == ENOENT ? 0 : dmaring_fail_errno("cannot write %s", target->path);
	}
	if (config->source && dmaring_source_has_file(config->source, &status))
		return dmaring_fail(
			EINVAL, "%s is the input, which is never overwritten. Name another output",
			target->path);
	if (S_ISDIR(status.st_mode))
		return dmaring_fail(EISDIR, "%s is a directory. Name a file in it", name);
	target->regular = S_ISREG(status.st_mode);
	target->exists = target->regular && !is_stdout;
	if (!target->exists)
		return 0;
	if (!(config->flags & DMARING_SINK_FORCE))
		return dmaring_fail(EEXIST, "%s exists. Use --force to replace it", name);
	target->mode = status.st_mode & 0777;
	target->owner = status.st_uid;
	target->group = status.st_gid;
	return access(name, W_OK) ? dmaring_fail_errno("cannot replace %s", name) : 0;
}

/* So that a new name outlasts a power cut. Not every file system can, and nothing else would do. */
static void sync_directory(const char *path)
{
	char *directory = join(path, directory_length(path), ".");
	int fd = directory ? open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(directory);
}

/* After a rename. FAT points the name at the file only when the file itself is synced. */
static int sync_new_name(const struct target *target)
{
	int ret = dmaring_target_sync(target);

	sync_directory(target->path);
	return ret;
}

/* The extension stays last, so that what a failed run leaves is still a recording. */
static char *path_beside(const char *path, const char *word)
{
	const char *dot = strrchr(path + directory_length(path), '.');
	int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
	char *beside;

	return asprintf(&beside, "%.*s.%s-%ld%s", stem, path, word, (long)getpid(), path + stem) <
			       0 ?
		       NULL :
		       beside;
}

static int step_aside(struct target *target)
{
	struct stat status;
	bool is_link = !lstat(target->path, &status) && S_ISLNK(status.st_mode);

	/* Through a link, it is the file that is replaced. */
	target->final_path = is_link ? realpath(target->path, NULL) : strdup(target->path);
	if (!target->final_path)
		return dmaring_fail_errno("cannot write %s", target->path);
	free(target->path);
	target->path = path_beside(target->final_path, "partial");
	return target->path ? 0 : dmaring_fail_memory();
}

/* A replacement gets the old file's owner and mode, as far as we may give them. */
static int create(const struct target *target, const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, target->mode);

	if (fd >= 0 && target->exists && !fchown(fd, target->owner, target->group))
		fchmod(fd, target->mode);
	return fd;
}

int dmaring_target_open(struct target *target, bool aside)
{
	int ret;

	if (target->fd >= 0)
		return 0;
	if (!target->regular) {
		target->fd = open(target->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return target->fd < 0 ? dmaring_target_fail(target) : 0;
	}
	ret = aside ? step_aside(target) : 0;
	if (ret)
		return ret;
	target->fd = create(target, target->path);
	if (target->fd < 0)
		return dmaring_target_fail(target);
	target->created = true;
	sync_directory(target->path);
	return 0;
}

int dmaring_target_fail(const struct target *target)
{
	const char *name = target->final_path ? target->final_path : target->path;

	if (errno == ENOSPC)
		return dmaring_fail_errno("cannot write %s, because the disk is full", name);
	if (errno == EPIPE)
		return dmaring_fail_errno("cannot write %s, because its reader has closed it",
					  name);
	return dmaring_fail_errno("cannot write %s", name);
}

int dmaring_target_write(const struct target *target, const void *data, size_t bytes, size_t *done)
{
	for (*done = 0; *done < bytes;) {
		ssize_t count = write(target->fd, (const char *)data + *done, bytes - *done);

		if (count >= 0)
			*done += count;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = target->fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return dmaring_target_fail(target);
	}
	return 0;
}

int dmaring_target_sync(const struct target *target)
{
	/* EINVAL is the answer of what cannot be synced, such as a pipe. */
	return fdatasync(target->fd) && errno != EINVAL ? dmaring_target_fail(target) : 0;
}

static int overwrite(const struct target *target, const char *text)
{
	size_t done;
	int ret;

	lseek(target->fd, 0, SEEK_SET);
	ret = dmaring_target_write(target, text, strlen(text), &done);
	if (!ret && target->regular && ftruncate(target->fd, (off_t)done))
		ret = dmaring_target_fail(target);
	return ret ? ret : dmaring_target_sync(target);
}

static int replace(struct target *target, const char *text)
{
	char *path = path_beside(target->path, "new");
	struct target next = *target;
	int ret;

	if (!path)
		return dmaring_fail_memory();
	next.fd = create(target, path);
	if (next.fd < 0) {
		ret = dmaring_target_fail(target);
		goto free_path;
	}
	ret = overwrite(&next, text);
	if (!ret && rename(path, target->path))
		ret = dmaring_target_fail(target);
	if (ret) {
		close(next.fd);
		unlink(path);
		goto free_path;
	}
	/* The old file keeps its blocks until nothing on the disk leads to them. */
	ret = sync_new_name(&next);
	close(target->fd);
	target->fd = next.fd;
free_path:
	free(path);
	return ret;
}

int dmaring_target_rewrite(struct target *target, const char *text)
{
	int ret = target->created ? replace(target, text) : overwrite(target, text);
	struct stat status;

	/* On a full disk, the blocks that the file has are all there is. */
	if ((ret == -ENOSPC || ret == -EDQUOT) && !fstat(target->fd, &status) &&
	    (uint64_t)status.st_size >= strlen(text))
		ret = overwrite(target, text);
	return ret;
}

int dmaring_target_commit(struct target *target)
{
	if (!target->final_path)
		return 0;
	if (rename(target->path, target->final_path))
		return dmaring_fail_errno("cannot rename %s to %s", target->path,
					  target->final_path);
	free(target->path);
	target->path = target->final_path;
	target->final_path = NULL;
	return sync_new_name(target);
}

void dmaring_target_remove(struct target *target)
{
	if (target->created)
		unlink(target->path);
	target->created = false;
}

void dmaring_target_close(struct target *target)
{
	if (target->path && target->fd >= 0)
		close(target->fd);
	free(target->path);
	free(target->final_path);
}
