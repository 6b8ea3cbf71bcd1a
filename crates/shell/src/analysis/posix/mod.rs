//! The simple commands in a line for bash, zsh or sh.

mod limits;
mod panics;
mod word;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};

use super::Structure::{self, Unreadable};
use super::{Assignment, MAX_LINE_BYTES, Redirect, Script, SimpleCommand, Value, Word};

/// How deeply substitutions and blocks may nest together.
const MAX_DEPTH: usize = 48;
/// A substitution is parsed again for each place where it might end.
const MAX_PARSED_BYTES: usize = 8 * MAX_LINE_BYTES;

pub(super) fn parse(line: &str) -> Script {
    let walk = || {
        let mut walker = Walker::default();
        match limits::program(line) {
            Ok(program) => walker.program(&program),
            Err(reason) => walker.script.note(Unreadable(reason)),
        }
        walker.script
    };
    // The parser unwraps in many places, and no command line may bring a thread down.
    panics::caught(walk).unwrap_or_else(|| Script::unreadable("the parser failed"))
}

/// Whether the text defines a function, and does nothing else.
pub(crate) fn is_one_function(text: &str) -> bool {
    let is_one = || {
        let program = limits::program(text).ok()?;
        let [ast::CompoundList(items)] = &program.complete_commands[..] else { return None };
        let [ast::CompoundListItem(list, ast::SeparatorOperator::Sequence)] = &items[..] else {
            return None;
        };
        Some(
            list.additional.is_empty() && matches!(list.first.seq[..], [ast::Command::Function(_)]),
        )
    };
    text.len() <= MAX_LINE_BYTES
        && !text.contains('\0')
        && panics::caught(is_one) == Some(Some(true))
}

#[derive(Default)]
struct Walker {
    script: Script,
    depth: usize,
    parsed_bytes: usize,
}

impl Walker {
    fn program(&mut self, program: &ast::Program) {
        program.complete_commands.iter().for_each(|list| self.list(list));
    }

    /// Takes in the commands of a substitution, if `text` is a whole script.
    fn nested(&mut self, text: &str) -> bool {
        if self.is_exhausted() {
            return false;
        }
        self.parsed_bytes += text.len();
        limits::program(text).map(|program| self.program(&program)).is_ok()
    }

    fn is_exhausted(&self) -> bool {
        self.parsed_bytes > MAX_PARSED_BYTES
    }

    fn uses(&mut self, construct: &'static str) {
        self.script.note(Structure::Compound(construct));
    }

    fn list(&mut self, list: &ast::CompoundList) {
        if self.depth == MAX_DEPTH {
            return self.script.note(Unreadable("it is nested too deeply"));
        }
        self.depth += 1;
        for ast::CompoundListItem(pipelines, separator) in &list.0 {
            if matches!(separator, ast::SeparatorOperator::Async) {
                self.uses("a background job");
            }
            for (_, pipeline) in pipelines {
                if pipeline.seq.is_empty() {
                    self.uses("an empty pipeline");
                }
                // In sh, `time` is a program.
                if pipeline.timed.is_some() {
                    self.uses("`time`");
                }
                for (index, command) in pipeline.seq.iter().enumerate() {
                    self.command(command, index > 0);
                }
            }
        }
        self.depth -= 1;
    }

    fn command(&mut self, command: &ast::Command, piped: bool) {
        let redirects = match command {
            ast::Command::Simple(simple) => return self.simple(simple, piped),
            ast::Command::Compound(compound, redirects) => {
                self.compound(compound);
                redirects
            }
            ast::Command::Function(ast::FunctionDefinition { body, .. }) => {
                self.uses("a function");
                self.compound(&body.0);
                &body.1
            }
            ast::Command::ExtendedTest(test, redirects) => {
                self.test(&test.expr);
                redirects
            }
        };
        if let Some(ast::RedirectList(redirects)) = redirects {
            let redirects = redirects.iter().map(|redirect| self.redirect(redirect)).collect();
            self.script.commands.push(SimpleCommand { redirects, ..SimpleCommand::default() });
        }
    }

    fn compound(&mut self, compound: &Compound) {
        match compound {
            Compound::Subshell(subshell) => self.list(&subshell.list),
            Compound::BraceGroup(group) => {
                // zsh ends a group at a `}` that bash takes for an argument.
                self.uses("a group in braces");
                self.list(&group.list);
            }
            Compound::ForClause(clause) => {
                self.uses("a loop");
                clause.values.iter().flatten().for_each(|value| _ = self.word(&value.value));
                self.list(&clause.body.list);
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.uses("a loop");
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            Compound::IfClause(clause) => {
                self.uses("a condition");
                self.list(&clause.condition);
                self.list(&clause.then);
                for other in clause.elses.iter().flatten() {
                    other.condition.iter().chain([&other.body]).for_each(|list| self.list(list));
                }
            }
            Compound::CaseClause(clause) => {
                self.uses("a condition");
                self.word(&clause.value.value);
                for case in &clause.cases {
                    case.patterns.iter().for_each(|pattern| _ = self.word(&pattern.value));
                    case.cmd.iter().for_each(|list| self.list(list));
                }
            }
            Compound::Coprocess(coprocess) => {
                self.uses("a background job");
                self.command(&coprocess.body, false);
            }
            Compound::Arithmetic(_) | Compound::ArithmeticForClause(_) => {
                self.script.note(Unreadable("it has an arithmetic command"));
            }
        }
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr) {
        use ast::ExtendedTestExpr::{And, BinaryTest, Not, Or, Parenthesized, UnaryTest};
        self.uses("a condition");
        let mut pending = vec![test];
        while let Some(test) = pending.pop() {
            match test {
                And(left, right) | Or(left, right) => pending.extend([&**right, &**left]),
                Not(inner) | Parenthesized(inner) => pending.push(inner),
                UnaryTest(_, word) => _ = self.word(&word.value),
                BinaryTest(_, left, right) => _ = [left, right].map(|word| self.word(&word.value)),
            }
        }
    }

    fn simple(&mut self, simple: &ast::SimpleCommand, piped: bool) {
        let mut command = SimpleCommand { piped, ..SimpleCommand::default() };
        let mut after_both_streams = false;
        let name = simple.word_or_name.clone().map(Item::Word);
        let before = simple.prefix.iter().flat_map(|prefix| &prefix.0);
        let after = simple.suffix.iter().flat_map(|suffix| &suffix.0);
        for item in before.chain(&name).chain(after) {
            match item {
                Item::IoRedirect(redirect) => {
                    after_both_streams |= matches!(redirect, ast::IoRedirect::OutputAndError(..));
                    command.redirects.push(self.redirect(redirect));
                }
                _ if after_both_streams => {
                    self.script.note(Unreadable("sh would start another command after its `&>`"));
                }
                Item::AssignmentWord(assignment, _) if command.words.is_empty() => {
                    command.assignments.push(self.assignment(assignment));
                }
                Item::Word(word) | Item::AssignmentWord(_, word) => {
                    command.words.push(self.word(&word.value));
                }
                Item::ProcessSubstitution(_, inner) => command.words.push(self.process(inner)),
            }
        }
        self.script.commands.push(command);
    }

    fn assignment(&mut self, assignment: &ast::Assignment) -> Assignment {
        let name = match &assignment.name {
            ast::AssignmentName::VariableName(name) => name,
            ast::AssignmentName::ArrayElementName(name, _) => {
                self.script.note(Unreadable("it assigns to an element of an array"));
                name
            }
        };
        let value = match &assignment.value {
            ast::AssignmentValue::Scalar(value) => {
                let word = self.word(&value.value);
                let value = match word.value {
                    _ if assignment.append => Value::Computed,
                    Value::Pattern(text) => Value::Literal(text),
                    value => value,
                };
                Word { value, ..word }
            }
            ast::AssignmentValue::Array(elements) => {
                for (key, value) in elements {
                    key.iter().chain([value]).for_each(|word| _ = self.word(&word.value));
                }
                Word::new(&assignment.value.to_string(), Value::Computed)
            }
        };
        Assignment { name: name.clone(), value }
    }

    fn process(&mut self, substitution: &ast::SubshellCommand) -> Word {
        self.list(&substitution.list);
        Word::new("<(...)", Value::Computed)
    }

    fn redirect(&mut self, redirect: &ast::IoRedirect) -> Redirect {
        use ast::IoFileRedirectKind::{DuplicateInput, DuplicateOutput, Read};
        use ast::IoFileRedirectTarget::{Duplicate, Fd, Filename, ProcessSubstitution};
        let write = |word: Word| match word.literal() {
            Some("/dev/null") => Redirect::Discard,
            _ => Redirect::Write(word),
        };
        match redirect {
            ast::IoRedirect::File(descriptor, kind, target) => {
                // Only bash takes a number of two digits for a descriptor.
                if descriptor.is_some_and(|number| number > 2) {
                    self.uses("a descriptor of its own");
                }
                let word = match target {
                    Filename(word) | Duplicate(word) => self.word(&word.value),
                    ProcessSubstitution(_, inner) => self.process(inner),
                    Fd(_) => return Redirect::Join,
                };
                match (kind, word.literal()) {
                    (DuplicateInput | DuplicateOutput, Some("0" | "1" | "2")) => Redirect::Join,
                    (Read | DuplicateInput, _) => Redirect::Read(word),
                    _ => write(word),
                }
            }
            ast::IoRedirect::OutputAndError(word, _) => write(self.word(&word.value)),
            ast::IoRedirect::HereString(_, word) => Redirect::Text(self.word(&word.value)),
            ast::IoRedirect::HereDocument(_, document) => {
                Redirect::Text(self.document(&document.doc.value, document.requires_expansion))
            }
        }
    }
}
