//! Opcodes that the tables treat alike, as patterns.

macro_rules! groups {
    ($($name:ident: $($opcode:literal)+;)*) => {$(
        macro_rules! $name {
            () => { $($opcode)|+ };
        }
        pub(super) use $name;
    )*};
}

groups! {
    logic: "G_AND" "G_OR" "G_XOR";
    shifts: "G_SHL" "G_LSHR" "G_ASHR";
    rotations: "G_ROTL" "G_ROTR";
    funnels: "G_FSHL" "G_FSHR";
    extremes: "G_SMIN" "G_SMAX" "G_UMIN" "G_UMAX";
    divisions: "G_SDIV" "G_UDIV";
    remainders: "G_SREM" "G_UREM";
    high_products: "G_UMULH" "G_SMULH";
    carries: "G_UADDO" "G_USUBO" "G_UADDE" "G_USUBE";
    signed_overflows: "G_SADDO" "G_SSUBO" "G_SADDE" "G_SSUBE";
    product_overflows: "G_UMULO" "G_SMULO";
    saturating: "G_UADDSAT" "G_USUBSAT" "G_SADDSAT" "G_SSUBSAT" "G_USHLSAT" "G_SSHLSAT";
    counts: "G_CTLZ" "G_CTTZ" "G_CTLZ_ZERO_UNDEF" "G_CTTZ_ZERO_UNDEF" "G_CTPOP";
    reversals: "G_BSWAP" "G_BITREVERSE";
    extensions: "G_ANYEXT" "G_ZEXT" "G_SEXT";
    loads: "G_LOAD" "G_ZEXTLOAD" "G_SEXTLOAD";
    holders: "G_IMPLICIT_DEF" "G_FREEZE" "G_PHI";
    elements: "G_EXTRACT_VECTOR_ELT" "G_INSERT_VECTOR_ELT";
    float_arithmetic: "G_FADD" "G_FSUB" "G_FMUL";
    float_signs: "G_FNEG" "G_FABS";
    float_roundings: "G_FCEIL" "G_FFLOOR" "G_FRINT" "G_FNEARBYINT" "G_INTRINSIC_TRUNC" "G_INTRINSIC_ROUNDEVEN";
    float_extremes: "G_FMINNUM" "G_FMAXNUM" "G_FMINIMUM" "G_FMAXIMUM" "G_FMINIMUMNUM" "G_FMAXIMUMNUM";
    float_library: "G_FREM" "G_FSIN" "G_FCOS" "G_FTAN" "G_FASIN" "G_FACOS" "G_FATAN" "G_FATAN2" "G_FSINH" "G_FCOSH"
        "G_FTANH" "G_FPOW" "G_FPOWI" "G_FEXP" "G_FEXP2" "G_FEXP10" "G_FLOG" "G_FLOG2" "G_FLOG10";
    from_floats: "G_FPTOSI" "G_FPTOUI";
    saturating_from_floats: "G_FPTOSI_SAT" "G_FPTOUI_SAT";
    rounding_from_floats: "G_LROUND" "G_LLROUND" "G_INTRINSIC_LRINT" "G_INTRINSIC_LLRINT";
    to_floats: "G_SITOFP" "G_UITOFP";
    memory_ranges: "G_MEMCPY" "G_MEMMOVE" "G_MEMSET";
    always_legal: "G_BR" "G_FRAME_INDEX" "G_FENCE" "G_TRAP" "G_DEBUGTRAP" "G_UBSANTRAP" "G_PREFETCH";
    jump_tables: "G_JUMP_TABLE" "G_BRJT" "G_BRINDIRECT" "G_BLOCK_ADDR";
}
