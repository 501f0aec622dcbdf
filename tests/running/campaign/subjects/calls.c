// Values that live across calls, arguments on the stack, and a tail call.

#include "subject.h"

SUBJECT {
    uint32_t low = (uint32_t)wide, *cells = memory;
    uint32_t first = mix_words(word, low, 7);
    if (first & 1) {
        cells[0] = mix_many(first, word, 1, low, cells[1], 2, word + 3, 4, low ^ word, first);
    }
    double mixed = mix_floats(1.5f, number(real));
    return mix_longs(wide + first, bits(mixed + (double)single));
}
