/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef TCS_TESTS_EVENT_WORDS_H
#define TCS_TESTS_EVENT_WORDS_H

#include <tracecs/event.h>

/* The caller frees the results. This is what a case expects. */
char *event_words(const struct tcs_event *event);

/* The same with every other member, and contexts by value, to compare one pass with another. */
char *event_details(const struct tcs_event *event);

#endif
