#include "io/text/lines.h"

#include "base/text.h"
#include "io/file.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { RAW_BYTES = 32768, DECODED_BYTES = 2 * RAW_BYTES };

struct rb_decoder {
    gzFile file; /* which passes a plain file through */
    int64_t file_bytes;
    iconv_t utf16; /* or NULL */
    char raw[RAW_BYTES];
    size_t raw_length;
};

static rb_status read_raw(rb_lines *self) {
    rb_decoder *from = self->decoder;
    unsigned wanted = RAW_BYTES - from->raw_length;
    int got = gzread(from->file, from->raw + from->raw_length, wanted), error;
    gzerror(from->file, &error);
    if (error == Z_ERRNO)
        return rb_fail("cannot read %s: %s; check the disk and the file", self->path,
                       strerror(errno));
    if (error != Z_OK || got < 0)
        return rb_fail("%s is a %s gzip file; copy or write it again", self->path,
                       error == Z_BUF_ERROR ? "truncated" : "damaged");
    from->raw_length += got;
    return RB_OK;
}

static rb_status decode(rb_lines *self) {
    rb_decoder *from = self->decoder;
    char *raw = from->raw, *end = self->buffer + self->filled;
    size_t room = DECODED_BYTES;
    if (from->utf16) {
        iconv(from->utf16, &raw, &from->raw_length, &end, &room);
        if (raw == from->raw && from->raw_length > 0)
            return rb_fail("%s:%" PRId64 ": this is not valid UTF-16; save the file as UTF-8",
                           self->path, self->count + 1);
        memmove(from->raw, raw, from->raw_length); /* a part of a character */
    } else {
        end = mempcpy(end, raw, from->raw_length);
        from->raw_length = 0;
    }
    self->is_drained = end == self->buffer + self->filled && gzeof(from->file);
    self->filled = end - self->buffer;
    *end = '\0';
    return RB_OK;
}

static rb_status fail_too_long(const rb_lines *self) {
    return rb_fail("%s:%" PRId64
                   ": a line has at most %s; is a quote left open, or is this no table?",
                   self->path, self->number, rb_bytes_text(RB_MOST_LINE_BYTES).text);
}

/* Drops what lies before the current line. */
static rb_status refill(rb_lines *self) {
    self->filled -= self->start;
    self->next -= self->start;
    if (self->start > 0) memmove(self->buffer, self->buffer + self->start, self->filled);
    self->start = 0;
    if (self->filled > RB_MOST_LINE_BYTES + 1) return fail_too_long(self);
    if (self->filled + DECODED_BYTES >= self->room) {
        int64_t room = 2 * (self->filled + DECODED_BYTES);
        char *grown = realloc(self->buffer, room);
        if (!grown) return rb_fail("out of host memory while reading %s", self->path);
        self->buffer = grown;
        self->room = room;
    }
    RB_TRY(read_raw(self));
    return decode(self);
}

rb_status rb_lines_open(const char *path, const char *encoding, rb_lines *self) {
    (void)encoding;
    *self = (rb_lines){path, .decoder = calloc(1, sizeof *self->decoder)};
    rb_decoder *from = self->decoder;
    if (!from) return rb_fail("out of host memory");
    int descriptor;
    RB_TRY(rb_file_open(path, &descriptor, &from->file_bytes));
    from->file = gzdopen(descriptor, "r");
    if (!from->file) {
        close(descriptor);
        return rb_fail("out of host memory");
    }
    RB_TRY(read_raw(self));
    if (memcmp(from->raw, "\xff\xfe", 2) == 0 || memcmp(from->raw, "\xfe\xff", 2) == 0) {
        iconv_t utf16 = iconv_open("UTF-8", "UTF-16");
        if ((intptr_t)utf16 == -1)
            return rb_fail("%s is UTF-16, which this system cannot convert; save it as UTF-8",
                           path);
        from->utf16 = utf16;
    }
    RB_TRY(refill(self));
    if (strncmp(self->buffer, "\xef\xbb\xbf", 3) == 0) self->next = 3;
    return RB_OK;
}

/* Takes the bytes up to the next line's end, if any are left. */
static rb_status take_line(rb_lines *self, bool *taken) {
    int64_t length = self->next - self->start;
    for (;;) {
        length += (int64_t)strcspn(self->buffer + self->start + length, "\r\n");
        /* The byte after a CR decides how long the ending is. */
        if (self->start + length + 1 < self->filled || self->is_drained) break;
        RB_TRY(refill(self));
    }
    const char *end = self->buffer + self->start + length;
    *taken = self->next < self->filled;
    self->text = self->buffer + self->start;
    if (!*taken) return RB_OK;
    if (!*end && self->start + length < self->filled)
        return rb_fail("%s:%" PRId64 ": this line holds a zero byte, so it is not text; if the "
                       "file is UTF-16, save it as UTF-8",
                       self->path, self->count + 1);
    self->count++;
    self->length = length;
    self->next = self->start + length + (!*end ? 0 : end[0] == '\r' && end[1] == '\n' ? 2 : 1);
    return length <= RB_MOST_LINE_BYTES ? RB_OK : fail_too_long(self);
}

rb_status rb_lines_next(rb_lines *self) {
    bool taken;
    self->start = self->next;
    self->number = self->count + 1;
    RB_TRY(take_line(self, &taken));
    if (!taken) self->text = NULL;
    return RB_OK;
}

rb_status rb_lines_extend(rb_lines *self, bool *extended) {
    return take_line(self, extended);
}

double rb_lines_progress(const rb_lines *self) {
    return (double)gzoffset(self->decoder->file) / (double)rb_max(1, self->decoder->file_bytes);
}

void rb_lines_close(rb_lines *self) {
    if (self->decoder && self->decoder->file) gzclose(self->decoder->file);
    if (self->decoder && self->decoder->utf16) iconv_close(self->decoder->utf16);
    free(self->decoder);
    free(self->buffer);
    *self = (rb_lines){0};
}
