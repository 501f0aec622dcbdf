// Runs the function that each record names, on the registers that it holds. Words in braces are filled in by arm.rs.
    .arm
    .fpu neon-fp-armv8
_start:
    ldr r11, =record
    adr r0, signal_stack // since a snippet's stack pointer may be anything
    mov r1, #0
    mov r7, #186 // sigaltstack
    svc #0
    .irp number, 4, 5, 7, 11 // SIGILL, SIGTRAP, SIGBUS, SIGSEGV
    mov r0, #\number
    adr r1, action
    mov r2, #0
    mov r3, #8
    mov r7, #174 // rt_sigaction
    svc #0
    .endr
next:
    mov r0, #0
    mov r1, r11
    ldr r2, =record_size
    mov r7, #3 // read
    svc #0
    cmp r0, r2
    bne exit
    ldr r0, =functions
    ldr r1, [r11, #{function}]
    ldr lr, [r0, r1, lsl #2]
    ldr r0, [r11, #{flags}]
    lsl r0, r0, #28
    msr APSR_nzcvq, r0
    ldr r0, [r11, #{float_flags}]
    lsl r0, r0, #28
    vmsr fpscr, r0
    {load}
    blx lr
    {store}
    mrs r0, apsr
    lsr r0, r0, #28
    str r0, [r11, #{flags}]
    vmrs r0, fpscr
    lsr r0, r0, #28
    str r0, [r11, #{float_flags}]
answer:
    mov sp, #0 // off the signal stack, so that the next signal starts at its top
    mov r0, #1
    mov r1, r11
    ldr r2, =record_size
    mov r7, #4 // write
    svc #0
    b next
caught:
    str r0, [r11, #{signal}]
    b answer
exit:
    mov r7, #1 // exit, with what read gave: zero at the end of the input
    svc #0
action:
    .4byte caught, 0x48000000, 0, 0, 0 // SA_ONSTACK, and SA_NODEFER since the handler never returns
signal_stack:
    .4byte signal_frames, 0, 0x10000
    .ltorg
    .lcomm signal_frames, 0x10000
