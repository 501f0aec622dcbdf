// Runs the function that each record names, on the registers that it holds. Words in braces are filled in by aarch64.rs.
_start:
    ldr x19, =record
    mov x20, sp
    .irp number, 4, 5, 7, 11 // SIGILL, SIGTRAP, SIGBUS, SIGSEGV
    mov x0, \number
    adr x1, action
    mov x2, 0
    mov x3, 8
    mov x8, 134 // rt_sigaction
    svc 0
    .endr
next:
    mov x0, 0
    mov x1, x19
    mov x2, record_size
    mov x8, 63 // read
    svc 0
    cmp x0, record_size
    b.ne exit
    ldr x21, =functions
    ldr x22, [x19, {function}]
    ldr x21, [x21, x22, lsl 3]
    ldr x22, [x19, {flags}]
    lsl x22, x22, 28
    msr nzcv, x22
    {load}
    blr x21
    {store}
    mrs x22, nzcv
    lsr x22, x22, 28
    str x22, [x19, {flags}]
answer:
    mov x0, 1
    mov x1, x19
    mov x2, record_size
    mov x8, 64 // write
    svc 0
    b next
caught:
    mov sp, x20
    str x0, [x19, {signal}]
    b answer
exit:
    mov x8, 93 // exit, with what read gave: zero at the end of the input
    svc 0
    .balign 8
action:
    .8byte caught, 0x40000000, 0, 0 // SA_NODEFER, since the handler never returns
    .ltorg
