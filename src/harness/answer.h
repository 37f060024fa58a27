/* How a suite sums up its results for people. */
#ifndef MCK_HARNESS_ANSWER_H
#define MCK_HARNESS_ANSWER_H

struct mck_answer {
	const char *question;
};

#endif
