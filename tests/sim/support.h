/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef SIM_SUPPORT_H
#define SIM_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* A growing list. All zeros is an empty one; free(list.items) releases it. */
#define LIST(type)                                                            \
	struct {                                                              \
		type *items; /* NOLINT(bugprone-macro-parentheses): a type */ \
		size_t count;                                                 \
		size_t capacity;                                              \
	}

#define APPEND(list, ...)                                                           \
	((list)->items = make_room((list)->items, (list)->count, &(list)->capacity, \
				   sizeof(*(list)->items)),                         \
	 (list)->items[(list)->count++] = (__VA_ARGS__))

#define LAST(list) (&(list)->items[(list)->count - 1])

typedef LIST(uint8_t) byte_list;
typedef LIST(char *) word_list;

/* The simulator is a test tool: every error ends it, with a message and exit code 1. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

void *make_room(void *items, size_t count, size_t *capacity, size_t item_size)
	__attribute__((returns_nonnull));

/* The caller frees the result. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

void put_bytes(byte_list *out, const void *bytes, size_t count);
void put_zeros(byte_list *out, size_t count);

/* Little-endian, in any number of bytes. */
void put_number(byte_list *out, uint64_t value, size_t size);

/* Adds a copy of each word, which the caller frees. Blanks part them. */
void add_words(word_list *words, const char *text);

const char *last_part(const char *path);

byte_list read_file(const char *path);

FILE *create_file(const char *directory, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void finish_file(FILE *file);

void write_bytes(const char *directory, const char *name, const byte_list *bytes);

/* It may exist already. */
void make_directory(const char *path);

/* A number in [0, limit). Any value is a good first state. */
uint64_t random_below(uint64_t *state, uint64_t limit);

/* A number between a half and one and a half times `mean`, and at least 1. */
uint64_t random_around(uint64_t *state, uint64_t mean);

#endif
