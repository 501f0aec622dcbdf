// A jump table, and arms with a common tail.

#include "subject.h"

SUBJECT {
    uint32_t *cells = memory, value = (uint32_t)wide;
    switch (word & 7) {
    case 0: value += cells[0]; break;
    case 1: cells[1] = value; value = 5; break;
    case 2: value = mix_words(value, 1, 2) + 1; break;
    case 3: value = mix_words(cells[2], 1, 2) + 1; break;
    case 5: return wide >> 9;
    case 6: value ^= table[3]; break;
    default: value = ~value;
    }
    cells[4] = value;
    return value;
}
