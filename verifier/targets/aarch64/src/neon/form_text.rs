//! Writing the form of an instruction from the shapes of its operands.

use mirtv_arm_family::simd::Shape;

/// A form so far. Each method adds one word.
pub struct FormText {
    text: String,
    /// Whether lanes of 16 to 64 bits hold floats.
    floats: bool,
    /// The result to which the next register is tied.
    tie: Option<usize>,
}

impl From<FormText> for String {
    fn from(form: FormText) -> String {
        form.text
    }
}

impl FormText {
    pub fn new(floats: bool) -> Self {
        FormText { text: String::with_capacity(40), floats, tie: None }
    }

    /// A result and `inputs` inputs, all of one shape, of which the first may be the result's register.
    pub fn uniform(shape: Shape, inputs: usize, is_tied: bool) -> Self {
        let result = FormText::new(false).vector(shape).word("=");
        (0..inputs).fold(result.tie(is_tied.then_some(0)), |form, _| form.vector(shape))
    }

    pub fn word(mut self, word: &str) -> Self {
        if !self.text.is_empty() {
            self.text.push(' ');
        }
        self.text.push_str(word);
        match self.tie.take() {
            Some(result) => self.with("^").number(result as u32),
            None => self,
        }
    }

    pub fn tie(self, result: Option<usize>) -> Self {
        FormText { tie: result, ..self }
    }

    pub fn when(self, condition: bool, add: impl FnOnce(Self) -> Self) -> Self {
        if condition { add(self) } else { self }
    }

    pub fn general(self, bits: u32) -> Self {
        self.word(if bits == 64 { "x" } else { "w" })
    }

    pub fn vector(self, shape: Shape) -> Self {
        let kind = if self.floats { ":f" } else { ":" };
        let register = self.word(["b", "h", "s", "d", "q"][(shape.width() / 8).ilog2() as usize]);
        register.when(shape.bits <= 64, |form| form.with(kind).number(shape.bits))
    }

    /// A Q register of 16-bit lanes, the number of one of which takes a bit from that of the register.
    pub fn low_vector(self) -> Self {
        let word = if self.floats { "q<16:f16" } else { "q<16:16" };
        self.word(word)
    }

    /// `count` consecutive D or Q registers.
    pub fn list(self, width: u32, count: u32) -> Self {
        self.word(&if width == 64 { "dddd" } else { "qqqq" }[..count as usize])
    }

    pub fn immediate(self, range: std::ops::Range<u32>) -> Self {
        self.word("").number(range.start).with("..").number(range.end)
    }

    pub fn one_of(self, values: &[u32]) -> Self {
        values[1..].iter().fold(self.word("").number(values[0]), |form, &value| form.with("|").number(value))
    }

    fn with(mut self, text: &str) -> Self {
        self.text.push_str(text);
        self
    }

    fn number(mut self, number: u32) -> Self {
        self.text.push_str(&number.to_string());
        self
    }
}
