//! What the bank mapper's obligations are drawn from. Each sample is mapped for waves of 64 and of 32 lanes.

use crate::sample::fill_in;
use crate::{Pass, Sample, Target};

/// The first choice of most samples: whether `%a` is uniform.
const EITHER: &str = "sgpr|vgpr";
/// Either of two operands that must be scalar is not, or neither is.
const DIVERGENT: &str = "vgpr;sgpr|sgpr;vgpr|vgpr;vgpr";
const RESOURCE: &str = "%rsrc:$0(<4 x s32>)";

/// Opcodes, a template and its choices, as [`fill_in`] takes them. `MASK` is the type of a lane mask.
const SAMPLES: &[(&str, &str, &[&str])] = &[
    ("G_EXTRACT_VECTOR_ELT", "%r:_($1) = OP %a:vgpr(<$2 x $1>), %i:$0(s32)", &[EITHER, "s32;4|s64;2|s64;4"]),
    (
        "G_INSERT_VECTOR_ELT",
        "%r:_(<$2 x $1>) = OP %a:vgpr(<$2 x $1>), %e:vgpr($1), %i:$0(s32)",
        &[EITHER, "s32;3|s64;2"],
    ),
    (
        "G_AMDGPU_BUFFER_LOAD G_AMDGPU_BUFFER_LOAD_FORMAT",
        "%r:_(s32) = OP RESOURCE, %i:vgpr(s32), %v:vgpr(s32), %s:$1(s32), 4, 0, 0 :: (dereferenceable load (s32), align 1, addrspace 8)",
        &[DIVERGENT],
    ),
    (
        "G_AMDGPU_TBUFFER_STORE_FORMAT",
        "OP %d:vgpr(s32), RESOURCE, %i:vgpr(s32), %v:vgpr(s32), %s:vgpr(s32), 0, 78, 0, 0 :: (dereferenceable store (s32), align 1, addrspace 8)",
        &["vgpr"],
    ),
    (
        "G_AMDGPU_TBUFFER_LOAD_FORMAT",
        "%r:_(s32) = OP RESOURCE, %i:vgpr(s32), %v:vgpr(s32), %s:$1(s32), 0, 78, 0, 0 :: (dereferenceable load (s32), align 1, addrspace 8)",
        &[DIVERGENT],
    ),
    (
        "G_AMDGPU_BUFFER_STORE G_AMDGPU_BUFFER_STORE_FORMAT",
        "OP %d:vgpr(s32), RESOURCE, %i:vgpr(s32), %v:vgpr(s32), %s:$1(s32), 4, 0, 0 :: (dereferenceable store (s32), align 1, addrspace 8)",
        &[DIVERGENT],
    ),
    (
        "G_AMDGPU_BUFFER_ATOMIC_ADD",
        "%r:_(s32) = OP %d:vgpr(s32), RESOURCE, %i:vgpr(s32), %v:vgpr(s32), %s:$1(s32), 0, 0, 0 :: (volatile dereferenceable load store (s32), align 1, addrspace 8)",
        &[DIVERGENT],
    ),
    (
        "G_AMDGPU_INTRIN_IMAGE_LOAD",
        "%r:_(s32) = OP intrinsic(@llvm.amdgcn.image.load.1d), 1, %x:vgpr(s32), %rsrc:vgpr(<8 x s32>), 0, 0, 0 :: (dereferenceable load (s32), addrspace 8)",
        &[],
    ),
    (
        "G_AMDGPU_INTRIN_IMAGE_STORE",
        "OP intrinsic(@llvm.amdgcn.image.store.1d), %d:vgpr(s32), 1, %x:vgpr(s32), %rsrc:vgpr(<8 x s32>), 0, 0, 0 :: (dereferenceable store (s32), addrspace 8)",
        &[],
    ),
    (
        "G_AMDGPU_S_BUFFER_LOAD",
        "%r:_(s32) = OP RESOURCE, %s:$1(s32), 0 :: (dereferenceable invariant load (s32))",
        &[DIVERGENT],
    ),
    (
        "G_AMDGPU_INTRIN_IMAGE_LOAD",
        "%r:_(s32) = OP intrinsic(@llvm.amdgcn.image.$2.1d), 1, %x:vgpr(s32), %rsrc:$0(<8 x s32>), %sampler:$1(<4 x s32>), 0, 0, 0, 0 :: (dereferenceable load (s32), addrspace 8)",
        &[DIVERGENT, "sample.lz|sample"],
    ),
    (
        "G_PHI",
        "bb.0:
        %one:_(s32) = G_CONSTANT i32 1
        %c:sreg_BITS(s1) = G_ICMP intpred(ult), %a:vgpr(s32), %one
        %m:sreg_BITS(MASK) = SI_IF %c, %bb.2, implicit-def $exec, implicit-def $scc, implicit $exec
        G_BR %bb.1
        bb.1:
        %two:_(s32) = G_CONSTANT i32 2
        bb.2:
        %r:_(s32) = OP %one, %bb.0, %two, %bb.1
        G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %m",
        &[],
    ),
    (
        "G_ADD",
        "bb.0:
        %one:_(s32) = G_CONSTANT i32 1
        %none:_(MASK) = G_CONSTANT iBITS 0
        bb.1:
        %left:_(MASK) = G_PHI %none, %bb.0, %m, %bb.1
        %i:_(s32) = G_PHI %one, %bb.0, %next, %bb.1
        %next:_(s32) = OP %i, %one
        %c:_(s1) = G_ICMP intpred(ugt), %next, %a:vgpr(s32)
        %m:sreg_BITS(MASK) = G_INTRINSIC intrinsic(@llvm.amdgcn.if.break), %c, %left
        SI_LOOP %m, %bb.1, implicit-def $exec, implicit-def $scc, implicit $exec
        G_BR %bb.2
        bb.2:
        G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %m
        %r:_(s32) = G_MUL %next, %next",
        &[],
    ),
    ("G_AND G_OR G_XOR", "%r:_($0) = OP %a:vgpr($0), %b:sgpr($0)", &["s64|<2 x s32>|<4 x s16>"]),
    (
        "G_SELECT",
        "%c:_(s1) = G_ICMP intpred(slt), %x:$0(s32), %y:$0(s32)\n%r:_($1) = OP %c, %a:$0($1), %b:$0($1)",
        &[EITHER, "s32|s64|p1|<2 x s32>"],
    ),
    (
        "G_BRCOND",
        "bb.0:\n%c:_(s1) = G_TRUNC %a:sgpr(s32)\nOP %c, %bb.2\nbb.1:\nS_NOP 0, implicit %a\nbb.2:\nS_ENDPGM 0",
        &[],
    ),
    ("G_SEXT G_ZEXT G_ANYEXT", "%r:_(s64) = OP %a:vgpr($0)", &["s16|s32"]),
    ("G_SEXT G_ZEXT G_ANYEXT", "%r:_($1) = OP %a:$0(s1)", &["vcc|sgpr", "s16|s32|s64"]),
    ("G_ADD G_SUB G_MUL", "%r:_(s16) = $0 OP %a:sgpr(s16), %b:sgpr(s16)", &["|nsw nuw"]),
    ("G_SMIN G_SMAX G_UMIN G_UMAX", "%r:_(s32) = OP %a:sgpr(s32), %b:sgpr(s32)", &[]),
    ("G_ICMP", "%r:_(s1) = OP intpred($0), %a:sgpr(s32), %b:sgpr(s32)", &["eq|ne|ult|ule|ugt|uge|slt|sle|sgt|sge"]),
    ("G_BUILD_VECTOR", "%r:_(<2 x s16>) = OP %a:$0(s16), %b:$0(s16)", &[EITHER]),
    ("G_BUILD_VECTOR_TRUNC", "%r:_(<2 x s16>) = OP %a:$0(s32), %b:$0(s32)", &[EITHER]),
    (
        "G_LOAD",
        "%r:_($0) = OP %p:vgpr(p$1) :: (load ($0), align $2, addrspace $1)",
        &["s256|<8 x s32>|<16 x s16>|<8 x s64>", "1;4|4;32"],
    ),
    ("G_INTRINSIC_CONVERGENT", "%r:_(s32) = OP intrinsic(@llvm.amdgcn.readlane), %a:vgpr(s32), %lane:vgpr(s32)", &[]),
    (
        "G_INTRINSIC_CONVERGENT",
        "%r:_(s32) = OP intrinsic(@llvm.amdgcn.writelane), %a:vgpr(s32), %lane:$0(s32), %old:vgpr(s32)",
        &[EITHER],
    ),
    ("G_INTRINSIC_W_SIDE_EFFECTS", "OP intrinsic(@llvm.amdgcn.s.$0), 3, %a:vgpr(s32)", &["sendmsg|sendmsghalt"]),
    (
        "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS",
        "OP intrinsic(@llvm.amdgcn.ds.gws.sema.$0), %a:vgpr(s32)",
        &["v|p|release.all"],
    ),
    (
        "G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS",
        "OP intrinsic(@llvm.amdgcn.ds.gws.$0), %a:vgpr(s32), %b:vgpr(s32)",
        &["init|barrier|sema.br"],
    ),
    (
        "G_INTRINSIC_W_SIDE_EFFECTS",
        "%r:_(s32) = OP intrinsic(@llvm.amdgcn.ds.ordered.$0), %p:vgpr(p2), %a:vgpr(s32), 0, 0, 0, 0, 0, 0",
        &["add|swap"],
    ),
];

pub(in crate::banks) fn samples() -> Vec<Vec<Sample>> {
    let waves = [("gfx900", "64"), ("gfx1030", "32")]
        .map(|(cpu, bits)| Some((Target::new("amdgcn-amd-amdpal", Some(cpu), None)?, bits)));
    let mut all = Vec::new();
    for (opcodes, template, choices) in SAMPLES {
        for (target, bits) in waves.iter().flatten() {
            let template = template.replace("RESOURCE", RESOURCE).replace("MASK", "sBITS").replace("BITS", bits);
            let bodies = fill_in(&template, opcodes, choices).into_iter();
            all.push(bodies.map(|body| Sample::new(target, Pass::Regbank, "legalized: true", &body)).collect());
        }
    }
    all
}
