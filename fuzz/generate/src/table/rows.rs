//! The operations. Constants, addresses and control flow are not here: they are made as they are needed.

use super::Domain::*;
use super::Outcome::*;
use super::Related::*;
use super::Slot::*;
use super::{Domain, Outcome, Related, Row, Slot};
use crate::Target;
use crate::program::Direction::{Both, Load, Store};

const fn row(operations: &'static str, domain: Domain, results: &'static [Slot], operands: &'static [Slot]) -> Row {
    Row {
        operations,
        domain,
        related: Same,
        results,
        operands,
        flags: &[],
        outcome: Exact,
        weight: 1,
        targets: |_| true,
    }
}

impl Row {
    const fn u(self, related: Related) -> Row {
        Row { related, ..self }
    }

    const fn flags(self, flags: &'static [&'static str]) -> Row {
        Row { flags, ..self }
    }

    const fn gives(self, outcome: Outcome) -> Row {
        Row { outcome, ..self }
    }

    const fn weight(self, weight: usize) -> Row {
        Row { weight, ..self }
    }

    const fn on(self, targets: fn(Target) -> bool) -> Row {
        Row { targets, ..self }
    }
}

pub(super) fn all() -> impl Iterator<Item = &'static Row> {
    [INTEGER, CAST, FLOAT, VECTOR, MEMORY, EFFECT, ARM].into_iter().flatten()
}

const WRAPS: &[&str] = &["nuw", "nsw"];
const FAST: &[&str] = &["nnan", "ninf", "nsz", "contract"];
const FALSE: Slot = Ir("i1 false");

#[rustfmt::skip]
const INTEGER: &[Row] = &[
    row("G_ADD:add G_SUB:sub G_MUL:mul", Integers, &[T], &[T, T]).flags(WRAPS).weight(16),
    row("G_AND:and G_XOR:xor", Integers, &[T], &[T, T]).weight(6),
    row("G_OR:or", Integers, &[T], &[T, T]).flags(&["disjoint"]).weight(3),
    row("G_SHL:shl", Integers, &[T], &[T, Amount]).flags(WRAPS).weight(4),
    row("G_LSHR:lshr G_ASHR:ashr", Integers, &[T], &[T, Amount]).flags(&["exact"]).weight(8),
    row("G_UDIV:udiv", Integers, &[T], &[T, NonZero]).flags(&["exact"]).weight(2),
    row("G_SDIV:sdiv", Signed, &[T], &[T, SignedDivisor]).flags(&["exact"]).weight(2),
    row("G_UREM:urem", Integers, &[T], &[T, NonZero]),
    row("G_SREM:srem", Signed, &[T], &[T, SignedDivisor]),
    row("G_UDIVREM", Integers, &[T, T], &[T, NonZero]),
    row("G_SDIVREM", Signed, &[T, T], &[T, SignedDivisor]),
    row("G_ICMP:icmp", Integers, &[Each(1)], &[IntegerPredicate, T, T]).flags(&["samesign"]).weight(6),
    row("G_SELECT:select", Numbers, &[T], &[Each(1), T, T]).weight(4),
    row("G_SELECT:select", Numbers, &[T], &[Scalar(1), T, T]).weight(2),
    row("G_SMIN:@smin G_SMAX:@smax G_UMIN:@umin G_UMAX:@umax", Integers, &[T], &[T, T]).weight(4),
    row("G_SCMP:@scmp G_UCMP:@ucmp", Integers, &[Each(8)], &[T, T]),
    row("G_ABS:@abs G_CTLZ:@ctlz G_CTTZ:@cttz", Integers, &[T], &[T, FALSE]).weight(3),
    row("G_CTLZ_ZERO_UNDEF:@ctlz G_CTTZ_ZERO_UNDEF:@cttz", Integers, &[T], &[NonZero, Ir("i1 true")]),
    row("G_CTPOP:@ctpop G_BITREVERSE:@bitreverse", Integers, &[T], &[T]).weight(2),
    row("G_BSWAP:@bswap", Swappable, &[T], &[T]),
    row("G_FSHL:@fshl G_FSHR:@fshr", Integers, &[T], &[T, T, T]).weight(2),
    row("G_ROTL G_ROTR G_UMULH G_SMULH", Integers, &[T], &[T, T]).weight(4),
    row("G_ABDS G_ABDU G_SAVGCEIL G_SAVGFLOOR G_UAVGCEIL G_UAVGFLOOR", Integers, &[T], &[T, T]).weight(2),
    row("G_UADDSAT:@uadd.sat G_SADDSAT:@sadd.sat G_USUBSAT:@usub.sat G_SSUBSAT:@ssub.sat", Integers, &[T], &[T, T])
        .weight(3),
    row("G_USHLSAT:@ushl.sat G_SSHLSAT:@sshl.sat", Integers, &[T], &[T, Amount]),
    row("G_UADDO:@uadd.with.overflow G_SADDO:@sadd.with.overflow G_USUBO:@usub.with.overflow \
         G_SSUBO:@ssub.with.overflow G_UMULO:@umul.with.overflow G_SMULO:@smul.with.overflow",
        Integers, &[T, Each(1)], &[T, T]).weight(4),
    row("G_UADDE G_SADDE G_USUBE G_SSUBE", Integers, &[T, Each(1)], &[T, T, Each(1)]).weight(2),
    row("G_SMULFIX:@smul.fix G_UMULFIX:@umul.fix G_SMULFIXSAT:@smul.fix.sat G_UMULFIXSAT:@umul.fix.sat \
         G_SDIVFIX:@sdiv.fix G_UDIVFIX:@udiv.fix G_SDIVFIXSAT:@sdiv.fix.sat G_UDIVFIXSAT:@udiv.fix.sat",
        Signed, &[T], &[T, SignedDivisor, BitCount]).gives(Unspecified),
    row("G_UBFX G_SBFX", ScalarIntegers, &[T], &[T, FieldBound, FieldBound]).gives(Unspecified).weight(2),
    row("G_FREEZE:freeze G_CONSTANT_FOLD_BARRIER", Numbers, &[T], &[T]),
    row("G_IMPLICIT_DEF", Numbers, &[T], &[]).gives(Unspecified),
];

#[rustfmt::skip]
const CAST: &[Row] = &[
    row("G_SEXT:sext", Integers, &[U], &[T]).u(Wider).weight(3),
    row("G_ZEXT:zext", Integers, &[U], &[T]).u(Wider).flags(&["nneg"]).weight(3),
    row("G_ANYEXT", Integers, &[U], &[T]).u(Wider).gives(Unspecified),
    row("G_TRUNC:trunc", Integers, &[T], &[U]).u(Wider).flags(WRAPS).weight(3),
    row("G_TRUNC_SSAT_S G_TRUNC_SSAT_U G_TRUNC_USAT_U", Integers, &[T], &[U]).u(Wider),
    row("G_SEXT_INREG", Signed, &[T], &[T, BitCount]).weight(2),
    row("G_ASSERT_SEXT G_ASSERT_ZEXT", Signed, &[T], &[T, BitCount]).gives(Unspecified),
    row("G_BITCAST:bitcast", Numbers, &[U], &[T]).u(Reshaped).weight(2),
    row("G_MERGE_VALUES", ScalarIntegers, &[U], &[Parts]).u(Multiple),
    row("G_UNMERGE_VALUES", Integers, &[Parts], &[U]).u(Multiple),
    row("G_EXTRACT", ScalarIntegers, &[T], &[U, Position]).u(Wider),
    row("G_INSERT", ScalarIntegers, &[U], &[U, T, Position]).u(Wider),
    // The value of a pointer depends on where things were placed.
    row("G_PTRTOINT:ptrtoint", ScalarIntegers, &[T], &[Pointer]).gives(Unspecified),
    row("G_INTTOPTR:inttoptr", Pointers, &[T], &[Offset]).gives(Unspecified),
    row("G_PTR_ADD:getelementptr G_PTRMASK:@ptrmask", Pointers, &[T], &[T, Offset]).gives(Unspecified),
    row("G_ICMP:icmp", Pointers, &[Scalar(1)], &[IntegerPredicate, T, T]).gives(Unspecified),
    row("G_ASSERT_ALIGN", Pointers, &[T], &[T, Mir("4")]).gives(Unspecified),
];

#[rustfmt::skip]
const FLOAT: &[Row] = &[
    row("G_FADD:fadd G_FSUB:fsub G_FMUL:fmul G_FDIV:fdiv", Floats, &[T], &[T, T]).flags(FAST).gives(AnyNan).weight(10),
    row("G_FMA:@fma", Floats, &[T], &[T, T, T]).flags(FAST).gives(AnyNan).weight(2),
    row("G_FMAD", Floats, &[T], &[T, T, T]).flags(FAST).gives(AnyNan),
    row("G_FNEG:fneg G_FABS:@fabs", Floats, &[T], &[T]).flags(FAST).weight(2),
    row("G_FCOPYSIGN:@copysign", Floats, &[T], &[T, T]),
    row("G_FCMP:fcmp", Floats, &[Each(1)], &[FloatPredicate, T, T]).flags(&["nnan", "ninf"]).weight(4),
    row("G_IS_FPCLASS:@is.fpclass", Floats, &[Each(1)], &[T, Below(1024)]),
    row("G_FSQRT:@sqrt G_FCEIL:@ceil G_FFLOOR:@floor G_FRINT:@rint G_FNEARBYINT:@nearbyint G_INTRINSIC_TRUNC:@trunc \
         G_INTRINSIC_ROUND:@round G_INTRINSIC_ROUNDEVEN:@roundeven G_FCANONICALIZE",
        Floats, &[T], &[T]).flags(FAST).gives(AnyNan).weight(4),
    row("G_FMINNUM:@minnum G_FMAXNUM:@maxnum G_FMINNUM_IEEE G_FMAXNUM_IEEE", Floats, &[T], &[Quiet, Quiet])
        .flags(FAST).gives(AnyZero),
    row("G_FMINIMUM:@minimum G_FMAXIMUM:@maximum G_FMINIMUMNUM:@minimumnum G_FMAXIMUMNUM:@maximumnum",
        Floats, &[T], &[T, T]).flags(FAST).gives(AnyNan),
    row("G_FREM:frem G_FPOW:@pow G_FATAN2:@atan2", Floats, &[T], &[Quiet, Quiet]).gives(AnyNan),
    row("G_FSIN:@sin G_FCOS:@cos G_FTAN:@tan G_FASIN:@asin G_FACOS:@acos G_FATAN:@atan G_FSINH:@sinh G_FCOSH:@cosh \
         G_FTANH:@tanh G_FEXP:@exp G_FEXP2:@exp2 G_FEXP10:@exp10 G_FLOG:@log G_FLOG2:@log2 G_FLOG10:@log10",
        Floats, &[T], &[T]).gives(AnyNan),
    row("G_FSINCOS:@sincos G_FMODF:@modf", Floats, &[T, T], &[T]).gives(Unspecified),
    row("G_FLDEXP:@ldexp", Floats, &[T], &[T, Each(32)]).gives(AnyNan),
    row("G_FFREXP:@frexp", Floats, &[T, Each(32)], &[T]).gives(Unspecified),
    row("G_FPOWI:@powi", Floats, &[T], &[T, Scalar(32)]).gives(Unspecified),
    row("G_FPEXT:fpext", Floats, &[U], &[T]).u(Wider).gives(AnyNan).weight(2),
    row("G_FPTRUNC:fptrunc", Floats, &[T], &[U]).u(Wider).gives(AnyNan).weight(2),
    row("G_INTRINSIC_FPTRUNC_ROUND", Floats, &[T], &[U, Below(4)]).u(Wider).gives(AnyNan),
    row("G_SITOFP:sitofp G_UITOFP:uitofp", Integers, &[U], &[T]).u(Floating).weight(4),
    row("G_FPTOSI:fptosi", Floats, &[U], &[FitsSigned]).u(Integral).weight(2),
    row("G_FPTOUI:fptoui", Floats, &[U], &[FitsUnsigned]).u(Integral).weight(2),
    row("G_FPTOSI_SAT:@fptosi.sat G_FPTOUI_SAT:@fptoui.sat", Floats, &[U], &[T]).u(Integral),
    row("G_LROUND:@lround G_LLROUND:@llround G_INTRINSIC_LRINT:@lrint G_INTRINSIC_LLRINT:@llrint",
        ScalarFloats, &[Scalar(64)], &[T]).gives(Unspecified),
];

#[rustfmt::skip]
const VECTOR: &[Row] = &[
    row("G_BUILD_VECTOR:insertelement", Vectors, &[T], &[LanesOfT]),
    row("G_BUILD_VECTOR_TRUNC", IntegerVectors, &[T], &[LanesOfU]).u(Wider),
    row("G_UNMERGE_VALUES", Vectors, &[LanesOfT], &[T]),
    row("G_CONCAT_VECTORS", Vectors, &[U], &[Parts]).u(Multiple),
    row("G_EXTRACT_VECTOR_ELT:extractelement", Vectors, &[Lane], &[T, LaneIndex]).weight(3),
    row("G_INSERT_VECTOR_ELT:insertelement", Vectors, &[T], &[T, Lane, LaneIndex]).weight(3),
    row("G_EXTRACT_SUBVECTOR", Vectors, &[T], &[U, Position]).u(Multiple),
    row("G_INSERT_SUBVECTOR", Vectors, &[U], &[U, T, Position]).u(Multiple),
    row("G_SHUFFLE_VECTOR:shufflevector", Vectors, &[T], &[T, T, Shuffle]).weight(3),
    row("G_SHUFFLE_VECTOR:shufflevector", Vectors, &[U], &[T, T, Shuffle]).u(Resized),
    row("G_VECTOR_COMPRESS", Vectors, &[T], &[T, Each(1), T]),
    row("G_VECREDUCE_ADD:@vector.reduce.add G_VECREDUCE_MUL:@vector.reduce.mul G_VECREDUCE_AND:@vector.reduce.and \
         G_VECREDUCE_OR:@vector.reduce.or G_VECREDUCE_XOR:@vector.reduce.xor G_VECREDUCE_SMAX:@vector.reduce.smax \
         G_VECREDUCE_SMIN:@vector.reduce.smin G_VECREDUCE_UMAX:@vector.reduce.umax \
         G_VECREDUCE_UMIN:@vector.reduce.umin",
        IntegerVectors, &[Lane], &[T]).weight(3),
    row("G_VECREDUCE_FMAX:@vector.reduce.fmax G_VECREDUCE_FMIN:@vector.reduce.fmin \
         G_VECREDUCE_FMAXIMUM:@vector.reduce.fmaximum G_VECREDUCE_FMINIMUM:@vector.reduce.fminimum",
        FloatVectors, &[Lane], &[Quiet]).gives(AnyZero),
    row("G_VECREDUCE_SEQ_FADD:@vector.reduce.fadd G_VECREDUCE_SEQ_FMUL:@vector.reduce.fmul",
        FloatVectors, &[Lane], &[Lane, T]).gives(AnyNan),
    row("G_VECREDUCE_FADD G_VECREDUCE_FMUL", FloatVectors, &[Lane], &[T]).gives(Unspecified),
];

/// The last operand of an indexed access says that the address moves afterwards.
const AFTERWARDS: Slot = Mir("0");
const NOT_TAIL: Slot = Mir("0");

#[rustfmt::skip]
const MEMORY: &[Row] = &[
    row("G_LOAD:load", Storable, &[T], &[Address(Load)]).weight(8),
    row("G_STORE:store", Storable, &[], &[T, Address(Store)]).weight(8),
    row("G_SEXTLOAD G_ZEXTLOAD", ScalarIntegers, &[U], &[Address(Load)]).u(Wider).gives(Unspecified).weight(2),
    row("G_INDEXED_LOAD", Storable, &[T, Pointer], &[BufferAddress(Load), Offset, AFTERWARDS]).gives(Unspecified),
    row("G_INDEXED_SEXTLOAD G_INDEXED_ZEXTLOAD", MachineIntegers, &[U, Pointer],
        &[BufferAddress(Load), Offset, AFTERWARDS]).u(Wider).gives(Unspecified),
    row("G_INDEXED_STORE", Storable, &[Pointer], &[T, BufferAddress(Store), Offset, AFTERWARDS]).gives(Unspecified),
    row("G_MEMCPY:@memcpy", Long, &[], &[FreshBlock, Block(Load), Length, NOT_TAIL, FALSE]),
    row("G_MEMCPY_INLINE:@memcpy.inline", Long, &[], &[FreshBlock, Block(Load), ConstantLength, FALSE]),
    row("G_MEMMOVE:@memmove", Long, &[], &[Block(Store), Block(Load), Length, NOT_TAIL, FALSE]),
    row("G_MEMSET:@memset", Long, &[], &[Block(Store), Scalar(8), Length, NOT_TAIL, FALSE]),
    row("G_BZERO", Long, &[], &[Block(Store), Length, NOT_TAIL]),
    row("G_LOAD:load", MachineIntegers, &[T], &[AtomicAddress(Load)]),
    row("G_STORE:store", MachineIntegers, &[], &[T, AtomicAddress(Store)]),
    row("G_ATOMICRMW_XCHG:xchg G_ATOMICRMW_ADD:add G_ATOMICRMW_SUB:sub G_ATOMICRMW_AND:and G_ATOMICRMW_NAND:nand \
         G_ATOMICRMW_OR:or G_ATOMICRMW_XOR:xor G_ATOMICRMW_MAX:max G_ATOMICRMW_MIN:min G_ATOMICRMW_UMAX:umax \
         G_ATOMICRMW_UMIN:umin G_ATOMICRMW_UINC_WRAP:uinc_wrap G_ATOMICRMW_UDEC_WRAP:udec_wrap \
         G_ATOMICRMW_USUB_COND:usub_cond G_ATOMICRMW_USUB_SAT:usub_sat",
        MachineIntegers, &[T], &[AtomicAddress(Both), T]),
    row("G_ATOMICRMW_FADD:fadd G_ATOMICRMW_FSUB:fsub G_ATOMICRMW_FMAX:fmax G_ATOMICRMW_FMIN:fmin \
         G_ATOMICRMW_FMAXIMUM:fmaximum G_ATOMICRMW_FMINIMUM:fminimum",
        ScalarFloats, &[T], &[AtomicAddress(Both), T]).gives(Unspecified),
    row("G_ATOMIC_CMPXCHG_WITH_SUCCESS:cmpxchg", MachineIntegers, &[T, Scalar(1)], &[AtomicAddress(Both), T, T]),
    row("G_ATOMIC_CMPXCHG", MachineIntegers, &[T], &[AtomicAddress(Both), T, T]),
];

#[rustfmt::skip]
const EFFECT: &[Row] = &[
    row("G_FENCE:fence", Long, &[], &[Mir("7, 1"), Ir("seq_cst")]),
    row("G_PREFETCH", Pointers, &[], &[T, Below(2), Below(4), Mir("1")]).gives(Unspecified),
    row("G_TRAP:@trap G_DEBUGTRAP:@debugtrap G_INVOKE_REGION_START", Long, &[], &[]).gives(Unspecified),
    row("G_UBSANTRAP", Long, &[], &[Below(128)]).gives(Unspecified),
    row("G_DYN_STACKALLOC", Long, &[StackPointer], &[Length, Mir("16")]).gives(Unspecified)
        .on(|target| !target.is_amdgpu()),
    row("G_STACKRESTORE", Long, &[], &[SavedStack]).gives(Unspecified),
];

const UNALIGNED: Slot = Ir("i32 1");

/// What ARM's SelectionDAG turns into pseudo instructions.
const fn arm(operations: &'static str, domain: Domain, results: &'static [Slot], operands: &'static [Slot]) -> Row {
    row(operations, domain, results, operands).on(Target::is_arm).weight(3)
}

#[rustfmt::skip]
const ARM: &[Row] = &[
    arm("G_LSHR:lshr G_ASHR:ashr", Long, &[T], &[T, One]),
    arm("@arm.neon.vbsl", Neon, &[T], &[T, T, T]),
    arm("@arm.neon.vtbl3", NeonTable, &[T], &[T, T, T, T]),
    arm("@arm.neon.vtbl4 @arm.neon.vtbx3", NeonTable, &[T], &[T, T, T, T, T]),
    arm("@arm.neon.vtbx4", NeonTable, &[T], &[T, T, T, T, T, T]),
    arm("@arm.neon.vld1x3", Neon, &[T, T, T], &[Structure]),
    arm("@arm.neon.vld1x4", Neon, &[T, T, T, T], &[Structure]),
    arm("@arm.neon.vld2 @arm.neon.vld2dup", Neon, &[T, T], &[Structure, UNALIGNED]),
    arm("@arm.neon.vld3 @arm.neon.vld3dup", Neon, &[T, T, T], &[Structure, UNALIGNED]),
    arm("@arm.neon.vld4 @arm.neon.vld4dup", Neon, &[T, T, T, T], &[Structure, UNALIGNED]),
    arm("@arm.neon.vld2lane", NeonLanes, &[T, T], &[Structure, T, T, LaneNumber, UNALIGNED]),
    arm("@arm.neon.vld3lane", NeonLanes, &[T, T, T], &[Structure, T, T, T, LaneNumber, UNALIGNED]),
    arm("@arm.neon.vld4lane", NeonLanes, &[T, T, T, T], &[Structure, T, T, T, T, LaneNumber, UNALIGNED]),
    arm("@arm.neon.vst1x3", Neon, &[], &[Structure, T, T, T]),
    arm("@arm.neon.vst1x4", Neon, &[], &[Structure, T, T, T, T]),
    arm("@arm.neon.vst2", Neon, &[], &[Structure, T, T, UNALIGNED]),
    arm("@arm.neon.vst3", Neon, &[], &[Structure, T, T, T, UNALIGNED]),
    arm("@arm.neon.vst4", Neon, &[], &[Structure, T, T, T, T, UNALIGNED]),
    arm("@arm.neon.vst2lane", NeonLanes, &[], &[Structure, T, T, LaneNumber, UNALIGNED]),
    arm("@arm.neon.vst3lane", NeonLanes, &[], &[Structure, T, T, T, LaneNumber, UNALIGNED]),
    arm("@arm.neon.vst4lane", NeonLanes, &[], &[Structure, T, T, T, T, LaneNumber, UNALIGNED]),
];
