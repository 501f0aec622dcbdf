// Joins `subject` to the driver. Each caller takes its arguments from another place, so that one state is many inputs.

#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>

#include "subject.h"

// `subject`, called with known values in the registers that it must keep. Leaves what they then hold in `kept`.
uint64_t guarded(uint64_t wide, uint32_t word, void *memory, double real, float single);

#define KEPT 20
uint64_t kept[KEPT];

#ifdef __aarch64__
#define PAIRS(op, base)                                                                                                \
    op " x19, x20, [" base "]\n" op " x21, x22, [" base ", 16]\n" op " x23, x24, [" base ", 32]\n"                     \
    op " x25, x26, [" base ", 48]\n" op " x27, x28, [" base ", 64]\n" op " d8, d9, [" base ", 80]\n"                   \
    op " d10, d11, [" base ", 96]\n" op " d12, d13, [" base ", 112]\n" op " d14, d15, [" base ", 128]\n"
#define FIND_KEPT "adrp x9, kept\n add x9, x9, :lo12:kept\n"
__asm__(".text\n .globl guarded\n guarded:\n"
        "sub sp, sp, 160\n stp x29, x30, [sp, 144]\n" PAIRS("stp", "sp")
        FIND_KEPT PAIRS("ldp", "x9") "ldr x29, [x9, 144]\n"
        // The high half of a 32-bit argument may hold anything.
        "movk x1, 0xbad, lsl 48\n bl subject\n"
        FIND_KEPT PAIRS("stp", "x9") "str x29, [x9, 144]\n"
        PAIRS("ldp", "sp") "ldp x29, x30, [sp, 144]\n add sp, sp, 160\n ret\n");
#else
#define FIND_KEPT "movw r12, :lower16:kept\n movt r12, :upper16:kept\n"
__asm__(".text\n .fpu neon\n .arm\n .p2align 2\n .globl guarded\n .type guarded, %function\n guarded:\n"
        "push {r3-r11, lr}\n vpush {d8-d15}\n"
        FIND_KEPT "ldm r12!, {r4-r11}\n vldm r12, {d8-d15}\n"
        "bl subject\n"
        FIND_KEPT "stm r12!, {r4-r11}\n vstm r12, {d8-d15}\n"
        "vpop {d8-d15}\n pop {r3-r11, pc}\n");
#endif

static void call(uint8_t *result, const uint8_t *cells, uint8_t *buffer) {
    struct { uint64_t wide; double real; uint32_t word; float single; } given;
    memcpy(&given, cells, sizeof given);
    for (unsigned at = 0; at < KEPT; at++) {
        kept[at] = (at + 1) * 0x9e3779b97f4a7c15u;
    }
    uint64_t seen[2] = {guarded(given.wide, given.word, buffer, given.real, given.single), 0};
    for (unsigned at = 0; at < KEPT; at++) {
        seen[1] = seen[1] * 31 + kept[at];
    }
    memcpy(result, seen, sizeof seen);
}

#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9) DO(10) DO(11) DO(12) DO(13) DO(14) DO(15)
#define DEFINE(n) \
    static void call##n(uint8_t *result, const uint8_t *cells, uint8_t *buffer) { call(result, cells + 24 * n, buffer); }
#define NAME(n) call##n,

EACH(DEFINE)
void (*const callers[])(uint8_t *, const uint8_t *, uint8_t *) = {EACH(NAME) NULL};

// An edit may make a loop endless. The limit is on the processor's time, so a busy machine does not reach it.
__attribute__((constructor)) static void limit(void) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {.tv_sec = 1}}, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}
