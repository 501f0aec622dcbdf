//! One side of a pair, with what can be known of it without running it.

use mirtv_ir::{Cfg, Function, Instruction, Module, Name, Operand, Reg, RegFlags, RegOperand, Type, VReg};

use super::{Result, malformed, unsupported};
use crate::semantics::{Model, Register};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// The pass's input.
    Source,
    /// The pass's output.
    Target,
}

pub struct Program<'a> {
    pub side: Side,
    pub module: &'a Module,
    pub function: &'a Function,
    pub model: &'a Model,
    /// The processor, from the command line or the function's attributes.
    pub cpu: Option<&'a str>,
    /// Comma-separated target features, from the function's attributes and then the command line.
    pub features: String,
    pub cfg: Cfg,
    /// Whether no virtual register is left.
    pub allocated: bool,
    /// Physical registers that are seen at an exit that names none.
    pub loose_registers: Vec<(Name, &'a Register)>,
    /// Virtual registers that are seen at the exit because nothing else is, each with the width to compare.
    pub loose_values: Vec<(VReg, u32)>,
}

pub fn register_operands(instruction: &Instruction) -> impl Iterator<Item = &RegOperand> {
    instruction.operands.iter().filter_map(|operand| if let Operand::Reg(reg) = operand { Some(reg) } else { None })
}

pub fn is_def(operand: &RegOperand) -> bool {
    operand.flags.contains(RegFlags::DEF)
}

pub fn is_phi(instruction: &Instruction) -> bool {
    matches!(instruction.opcode.as_str(), "PHI" | "G_PHI")
}

impl<'a> Program<'a> {
    pub fn new(side: Side, input: crate::Input<'a>, model: &'a Model, options: &'a crate::Options) -> Self {
        let crate::Input { module, function } = input;
        let attribute = |name: &str| module.globals.get(&function.name)?.attributes.get(name).map(Name::as_str);
        let features: Vec<&str> = attribute("target-features").into_iter().chain(options.features.as_deref()).collect();
        Program {
            side,
            module,
            function,
            model,
            cpu: options.cpu.as_deref().or(attribute("target-cpu")),
            features: features.join(","),
            cfg: Cfg::new(function),
            allocated: !function.instructions().flat_map(register_operands).any(|op| matches!(op.reg, Reg::Virtual(_))),
            loose_registers: Vec::new(),
            loose_values: Vec::new(),
        }
    }

    /// An attribute of the IR function.
    pub fn attribute(&self, name: &str) -> Option<&'a str> {
        self.module.globals.get(&self.function.name)?.attributes.get(name).map(Name::as_str)
    }

    pub fn register(&self, name: &str) -> Result<&'a Register> {
        self.model.register(name).map_or_else(|| unsupported(format!("register ${name}")), Ok)
    }

    /// The size of a virtual register: that of its type, or else of its class.
    pub fn width(&self, register: VReg) -> Result<u32> {
        let info = self.function.vreg(register);
        match (info.ty, &info.class) {
            (Some(Type::Scalable { .. }), _) => unsupported("scalable vectors"),
            (Some(ty), _) if ty.bits() == 0 => unsupported("tokens"),
            (Some(ty), _) => Ok(ty.bits()),
            (None, Some(class)) => {
                self.model.target.class_width(class).map_or_else(|| unsupported(format!("register class {class}")), Ok)
            }
            (None, None) => malformed(format!("%{} has neither a type nor a class", info.name)),
        }
    }
}
