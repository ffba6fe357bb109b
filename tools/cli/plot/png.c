// SPDX-License-Identifier: MIT
/* --png: the file that a canvas is saved in. */
#include "plot/plot.h"
#include "result-file.h"

#include <errno.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

#define SIGNATURE "tEXtSoftware\0dmaring"

static void on_error(png_structp png, png_const_charp message)
{
	(void)message;
	png_longjmp(png, 1);
}

static bool write_rows(png_structp png, png_infop info, const struct canvas *canvas)
{
	png_text software = { .compression = PNG_TEXT_COMPRESSION_NONE,
			      .key = "Software",
			      .text = "dmaring" };

	if (setjmp(png_jmpbuf(png)))
		return false;
	png_set_IHDR(png, info, PICTURE_WIDTH, canvas->height, 8, PNG_COLOR_TYPE_RGB,
		     PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
	png_set_text(png, info, &software, 1);
	/* A plot has few colours, which compress best as they are. */
	png_set_filter(png, 0, PNG_FILTER_NONE);
	png_write_info(png, info);
	for (int y = 0; y < canvas->height; y++)
		png_write_row(png, canvas->pixels + (size_t)3 * y * PICTURE_WIDTH);
	png_write_end(png, NULL);
	return true;
}

static int write_png(FILE *file, const void *canvas)
{
	png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, NULL);
	png_infop info = png_create_info_struct(png);
	int error = 0;

	png_init_io(png, file);
	if (!info || !write_rows(png, info, canvas))
		error = errno ? errno : EIO;
	png_destroy_write_struct(&png, &info);
	return error;
}

static const struct result_kind picture = { "--png", "picture", SIGNATURE, sizeof(SIGNATURE) - 1,
					    write_png };

bool picture_takes_stdout(const struct settings *settings)
{
	return settings->png_path && is_standard_output(settings->png_path);
}

enum status picture_check(const struct settings *settings, const struct dmaring_source *source)
{
	return result_check(&picture, settings->png_path, settings, source);
}

enum status picture_save(const struct settings *settings, struct canvas *canvas, enum status status)
{
	status = canvas ? result_save(&picture, settings->png_path, canvas, status) : STATUS_FAILED;
	free(canvas);
	return status;
}
