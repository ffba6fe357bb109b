/* SPDX-License-Identifier: MIT */
/*
 * A file that is written without harming any other. Private.
 *
 * An existing file is never opened. Its replacement grows beside it, as NAME.partial-PID.EXT, and
 * takes its name only when it is whole.
 */
#ifndef DMARING_IO_TARGET_H
#define DMARING_IO_TARGET_H

#include <dmaring/recording.h>

struct target {
	char *path; /* of what is being written */
	char *final_path; /* if that is another */
	int fd;
	bool exists; /* as a regular file, before we came */
	bool created; /* by us; not so for a device, a pipe or standard output */
	bool regular;
	mode_t mode;
	uid_t owner;
	gid_t group;
};

/* Looks at @name, and refuses it if it must not be written. Creates nothing. */
int dmaring_target_check(struct target *target, const char *name,
			 const struct dmaring_sink_config *config);

/* Opens it, under its partial name if @aside. */
int dmaring_target_open(struct target *target, bool aside);

/* Writes it all, or says in *@done how much. */
int dmaring_target_write(const struct target *target, const void *data, size_t bytes, size_t *done);

/* Fails with errno's words, or for a full disk with ours. */
int dmaring_target_fail(const struct target *target);

int dmaring_target_sync(const struct target *target);

/* Replaces all its contents, durably. A crash leaves the old or the new. */
int dmaring_target_rewrite(struct target *target, const char *text);

/* Gives it its final name. */
int dmaring_target_commit(struct target *target);

/* Deletes it, if we created it. */
void dmaring_target_remove(struct target *target);

void dmaring_target_close(struct target *target);

#endif /* DMARING_IO_TARGET_H */
