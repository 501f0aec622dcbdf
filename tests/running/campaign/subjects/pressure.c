// More values live across a call than there are registers to keep them.

#include "subject.h"

#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12)
#define LOAD(n) uint32_t v##n = cells[n];
#define STORE(n) cells[12 - n] = sum = (sum >> 1) + v##n;

SUBJECT {
    uint32_t *cells = memory;
    EACH(LOAD)
    uint32_t sum = mix_words(word, v3, v7);
    EACH(STORE)
    return wide ^ sum;
}
