//! Mutable variables.
//!
//! Lowering has no types, so a variable's shape grows as values are stored: a tree of nodes, with an IR
//! variable at each scalar. An array is one node for all elements, whose scalars become IR arrays.
//!
//! Each scalar also remembers what it is known to hold. A store on a path that is sure to run replaces
//! that; any other store can only make it unknown. Every store is emitted, and pruned later if unread.

use super::control::{Frame, FrameKind};
use super::value::{Fields, Form, Place, Value};
use super::{Flow, Lowerer, Stop};
use crate::error::{Error, Result};
use crate::ir::{Action, Alignment, Kernel, Memory, MemoryId, Op, Operand, Role, ScalarType, Space, VarId};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

/// The most bytes of arrays in a thread. The driver reserves them for every thread that the card can hold.
const MOST_LOCAL_BYTES: usize = 256 << 10;

pub(super) fn check_local_bytes(kernel: &Kernel) -> Result<()> {
    let used = kernel.memories.iter().zip(kernel.memories_in_use()).filter(|(_, used)| *used);
    let arrays = Vec::from_iter(used.filter_map(|(memory, _)| match memory.space {
        Space::Local { len, .. } => Some((len.saturating_mul(memory.ty.size()), &memory.name)),
        _ => None,
    }));
    let total = arrays.iter().fold(0usize, |total, (bytes, _)| total.saturating_add(*bytes));
    match arrays.iter().max() {
        Some((bytes, name)) if total > MOST_LOCAL_BYTES => Err(Error::Compile(format!(
            "cannot compile kernel `{}`: its local arrays take {total} bytes, {bytes} of them in `{name}`, and a \
             thread has at most {MOST_LOCAL_BYTES} bytes of local memory; pass a tensor to work in",
            kernel.name
        ))),
        _ => Ok(()),
    }
}

#[derive(Clone)]
pub(super) struct Node(Rc<RefCell<State>>);

struct State {
    name: Option<String>,
    born: u64,
    /// When lowering last relied on what it knows of this node.
    observed: u64,
    /// How many of it there are, if it lies within arrays.
    copies: Option<usize>,
    kind: Kind,
    /// Whether it lies in one of the forms that a value may have.
    may_be_absent: bool,
    content: Content,
}

/// What a variable, and every part of it, stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Variable,
    /// An array that is a plain value, stored so that it can be indexed. The next pass of a loop overwrites it.
    Snapshot,
    /// An array of constants, which is there for the whole kernel.
    Table,
}

/// A form, and the nodes of its fields.
type Case = (Form, Rc<[Node]>);

enum Content {
    Empty,
    Scalar(Cell),
    Array(usize, Node),
    /// The node that holds the tag, and every form that has been stored.
    Cases(Node, Vec<Case>),
}

struct Cell {
    ty: ScalarType,
    home: Home,
    /// By flat index; `None` for unknown. An index that is missing was never stored, unless `scattered`.
    known: FxHashMap<u128, Option<Operand>>,
    scattered: bool,
}

#[derive(Clone, Copy)]
enum Home {
    Var(VarId),
    Array(MemoryId),
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl State {
    fn empty_part(&self) -> Self {
        Self { name: self.name.clone(), observed: 0, content: Content::Empty, ..*self }
    }
}

impl Node {
    fn of(state: State) -> Self {
        Self(Rc::new(RefCell::new(state)))
    }

    fn child(&self, field: &str, may_be_absent: bool) -> Self {
        let parent = self.0.borrow();
        let name = parent.name.as_ref().map(|name| format!("{name}_{field}"));
        Self::of(State { name, may_be_absent: may_be_absent || parent.may_be_absent, ..parent.empty_part() })
    }

    /// The length and the elements' node, if it holds an array.
    pub fn array(&self) -> Option<(usize, Node)> {
        match &self.0.borrow().content {
            Content::Array(len, element) => Some((*len, element.clone())),
            _ => None,
        }
    }

    pub fn kind(&self) -> Kind {
        self.0.borrow().kind
    }

    /// The form and the number of fields, if it holds a struct or a tuple.
    pub fn record_form(&self) -> Option<(Form, usize)> {
        let Content::Cases(_, cases) = &self.0.borrow().content else { return None };
        let (form, fields) = &cases[0];
        form.is_product().then(|| (form.clone(), fields.len()))
    }

    /// The fields that it has in `form`, or none if that was never stored.
    pub fn fields_of(&self, form: &Form) -> Rc<[Node]> {
        let Content::Cases(_, cases) = &self.0.borrow().content else { return [].into() };
        cases.iter().find(|(own, _)| own.is(form)).map(|(_, fields)| fields.clone()).unwrap_or_default()
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.0.borrow().content, Content::Scalar(_))
    }

    pub fn holds_pointer(&self) -> bool {
        matches!(&self.0.borrow().content, Content::Cases(_, cases) if matches!(cases[0].0, Form::Pointer(_)))
    }
}

impl Lowerer {
    pub(super) fn new_node(&mut self, name: Option<&str>) -> Node {
        self.new_node_of(Kind::Variable, name)
    }

    pub(super) fn new_node_of(&mut self, kind: Kind, name: Option<&str>) -> Node {
        Node::of(State {
            name: name.map(Into::into),
            born: self.tick(),
            observed: 0,
            copies: None,
            kind,
            may_be_absent: false,
            content: Content::Empty,
        })
    }

    pub(super) fn variable(&mut self, name: Option<&str>) -> Place {
        Place::Local(self.new_node(name), self.size(0))
    }

    pub(super) fn variable_with(&mut self, name: Option<&str>, value: Value) -> Flow<Place> {
        let place = self.variable(name);
        self.store(&place, value)?;
        Ok(place)
    }

    /// A variable that a loop is about to change: starting it unknown saves a pass.
    pub(super) fn counter(&mut self, name: &str, start: Operand) -> Flow<Place> {
        let node = self.new_node(Some(name));
        self.store_scalar(&node, self.size(0), start)?;
        if let Content::Scalar(cell) = &mut node.0.borrow_mut().content {
            cell.known.insert(0, None);
        }
        Ok(Place::Local(node, self.size(0)))
    }

    fn observe(&mut self, node: &Node) {
        node.0.borrow_mut().observed = self.tick();
    }

    /// The outermost open loop across whose passes something lives that was `born` then.
    fn loop_around(frames: &mut [Frame], born: u64) -> Option<&mut Frame> {
        let first = frames.partition_point(|frame| frame.opened <= born);
        frames[first..].iter_mut().find(|frame| matches!(frame.kind, FrameKind::Loop { .. }))
    }

    /// Records that `node` is now less known than before, which outdates a loop's pass that has read it.
    fn widen(&mut self, node: &Node) {
        self.widen_since(node, 0);
    }

    /// The same for a change that cannot outlast the loops that were open at the time `since`.
    fn widen_since(&mut self, node: &Node, since: u64) {
        let State { born, observed, name, .. } = &*node.0.borrow();
        if let Some(Frame { opened, kind: FrameKind::Loop { id, stale } }) =
            Self::loop_around(&mut self.frames, since.max(*born))
            && *opened < *observed
        {
            *stale = true;
            self.changed_in_loops.extend(name.clone().filter(|_| node.is_scalar()).map(|name| (*id, name)));
        }
    }

    /// Whether an earlier try at the loops around has seen one change this variable. Without this, each level of
    /// loops would double the tries.
    fn is_known_to_change(&mut self, node: &Node) -> bool {
        let State { name: Some(name), born, copies: None, .. } = &*node.0.borrow() else { return false };
        match Self::loop_around(&mut self.frames, *born) {
            Some(Frame { kind: FrameKind::Loop { id, .. }, .. }) => {
                self.changed_in_loops.contains(&(*id, name.clone()))
            }
            _ => false,
        }
    }

    /// `node` lacks what was `expected`. That is right only for an element of an empty array, which nothing reaches.
    pub(super) fn absent(&mut self, node: &Node, expected: &str) -> Stop {
        if node.0.borrow().copies == Some(0) { self.exit() } else { self.unexpected(expected) }
    }

    fn frames_since(&self, node: &Node) -> impl Iterator<Item = &FrameKind> {
        let born = node.0.borrow().born;
        self.frames.iter().rev().take_while(move |frame| frame.opened > born).map(|frame| &frame.kind)
    }

    /// The number that tells `form` from the other forms of its type.
    pub(super) fn tag_of(&mut self, form: &Form) -> Operand {
        let number = match form {
            Form::Variant(variant) => variant.index,
            Form::Tuple | Form::Iter(_) => 0,
            _ => self.numbered_forms.iter().position(|known| known.is(form)).unwrap_or_else(|| {
                self.numbered_forms.push(form.clone());
                self.numbered_forms.len() - 1
            }),
        };
        Operand::new(ScalarType::U32, number as u128)
    }

    /// The forms that the record at `node` may have here, with their fields, and the tag that tells them apart.
    pub(super) fn stored_cases(&mut self, node: &Node, index: Operand) -> Flow<(Operand, Vec<Case>)> {
        self.observe(node);
        let stored = match &node.0.borrow().content {
            Content::Cases(tag, cases) => Some((tag.clone(), cases.clone())),
            _ => None,
        };
        let (tag, mut cases) =
            stored.ok_or_else(|| self.absent(node, "a struct, tuple, enum or reference"))?;
        if let [(only, _)] = &cases[..] {
            return Ok((self.tag_of(only), cases));
        }
        let tag = self.load_scalar(&tag, index);
        cases.retain(|(form, _)| tag.bits().is_none() || self.tag_of(form) == tag);
        Ok((tag, cases))
    }

    pub(super) fn load_local(&mut self, node: &Node, index: Operand) -> Flow {
        if node.is_scalar() {
            return Ok(self.load_scalar(node, index).into());
        }
        let (tag, stored) = self.stored_cases(node, index)?;
        let mut cases = Vec::new();
        for (form, nodes) in stored {
            let fields = nodes.iter().map(|field| self.load(&Place::Local(field.clone(), index)));
            cases.push((form, fields.collect::<Flow<Fields>>()?));
        }
        Ok(match <[_; 1]>::try_from(cases) {
            Ok([(form, fields)]) => Value::Record(form, fields),
            Err(cases) => Value::Choice(tag, cases.into()),
        })
    }

    fn load_scalar(&mut self, node: &Node, index: Operand) -> Operand {
        let (ty, home, known) = match &node.0.borrow().content {
            Content::Scalar(cell) => {
                (cell.ty, cell.home, index.bits().and_then(|index| *cell.known.get(&index)?))
            }
            _ => unreachable!("the caller has checked"),
        };
        match (known.filter(|_| !self.is_known_to_change(node)), home) {
            (Some(known), _) => {
                self.observe(node);
                known
            }
            (None, Home::Var(var)) => self.define(Action::Compute(Op::Copy), &[Operand::Var(var)], ty),
            (None, Home::Array(memory)) => self.define(Action::Load(memory, Alignment::Whole), &[index], ty),
        }
    }

    /// Stores anything but an array.
    pub(super) fn store_local(&mut self, node: &Node, index: Operand, value: Value) -> Flow<()> {
        let (tag, cases) = match value {
            Value::Scalar(operand) => return self.store_scalar(node, index, operand),
            Value::Record(ref form @ Form::Pointer(ref target), ref fields)
                if form.pointee_node().is_some_and(|target| target.kind() == Kind::Snapshot) =>
            {
                let lasting = self.copy_of(target.with(fields))?;
                return self.store_local(node, index, lasting.pointer());
            }
            Value::Record(form, fields) => (self.tag_of(&form), [(form, fields)].into()),
            Value::Choice(tag, cases) => (tag, cases),
            _ => unreachable!("arrays are stored element by element"),
        };
        for (form, fields) in cases.iter() {
            let (tag_node, nodes) = self.make_case(node, form, fields.len())?;
            if form.varies() && form.is(&cases[0].0) {
                self.store_scalar(&tag_node, index, tag)?;
            }
            for (field, value) in nodes.iter().zip(fields.iter()) {
                self.store(&Place::Local(field.clone(), index), value.clone())?;
            }
        }
        Ok(())
    }

    /// A place that holds what `place` holds now.
    fn copy_of(&mut self, place: Place) -> Flow<Place> {
        Ok(match place {
            Place::Slice { of, start, len } => Place::Slice { of: Box::new(self.copy_of(*of)?), start, len },
            _ => Place::Value(self.load(&place)?),
        })
    }

    fn make_case(&mut self, node: &Node, form: &Form, arity: usize) -> Flow<(Node, Rc<[Node]>)> {
        if matches!(node.0.borrow().content, Content::Empty) {
            let content = Content::Cases(node.child("tag", false), Vec::new());
            node.0.borrow_mut().content = content;
        }
        let is_pointer = |form: &Form| matches!(form, Form::Pointer(_));
        let tag = match &node.0.borrow().content {
            Content::Cases(tag, cases) => match cases.iter().find(|(known, _)| known.is(form)) {
                Some((_, fields)) if fields.len() == arity => return Ok((tag.clone(), fields.clone())),
                None if cases.iter().all(|(known, _)| is_pointer(known) == is_pointer(form)) => tag.clone(),
                _ => return Err(self.mismatch()),
            },
            _ => return Err(self.mismatch()),
        };
        let fields: Rc<[Node]> =
            (0..arity).map(|index| node.child(&form.field_name(index), form.varies())).collect();
        if let Content::Cases(_, cases) = &mut node.0.borrow_mut().content {
            cases.push((form.clone(), fields.clone()));
        }
        // A reference does not outlive its variable, which a loop makes anew in each pass.
        let variable = form.pointee_node().filter(|target| target.kind() == Kind::Variable);
        self.widen_since(node, variable.map_or(0, |target| target.0.borrow().born));
        Ok((tag, fields))
    }

    /// Makes `node` an array of `len`, if it is not one yet.
    pub(super) fn make_array(&mut self, node: &Node, len: usize) -> Flow<()> {
        let mut state = node.0.borrow_mut();
        match state.content {
            Content::Array(known, _) if known == len => {}
            Content::Empty => {
                let copies = state.copies.unwrap_or(1).saturating_mul(len);
                state.content =
                    Content::Array(len, Node::of(State { copies: Some(copies), ..state.empty_part() }));
            }
            _ => return Err(self.error("a `Sequence` must have the same length on every path")),
        }
        Ok(())
    }

    fn mismatch(&self) -> Stop {
        self.unexpected("a value of the variable's type")
    }

    fn new_cell(&mut self, node: &Node, ty: ScalarType) -> Cell {
        let State { name, copies, may_be_absent, .. } = &*node.0.borrow();
        let home = match *copies {
            Some(len) => {
                let name = name.clone().unwrap_or("array".into());
                self.kernel.memories.push(Memory {
                    name,
                    space: Space::Local { len, starts_zeroed: *may_be_absent },
                    ty,
                    grain: ty.size(),
                    elements: None,
                });
                Home::Array(MemoryId(self.kernel.memories.len() - 1))
            }
            None => {
                let in_loop = self.frames_since(node).any(|frame| matches!(frame, FrameKind::Loop { .. }));
                Home::Var(self.new_var(ty, name.clone(), if in_loop { Role::Carried } else { Role::Mutable }))
            }
        };
        Cell { ty, home, known: FxHashMap::default(), scattered: false }
    }

    fn store_scalar(&mut self, node: &Node, index: Operand, value: Operand) -> Flow<()> {
        if matches!(node.0.borrow().content, Content::Empty) {
            let cell = self.new_cell(node, self.type_of(value));
            node.0.borrow_mut().content = Content::Scalar(cell);
        }
        let certain = self.frames_since(node).all(|frame| matches!(frame, FrameKind::Join { edges: 0, .. }));
        let (home, lost) = match &mut node.0.borrow_mut().content {
            Content::Scalar(cell) => (cell.home, cell.update(index, value, certain)),
            _ => return Err(self.mismatch()),
        };
        if lost {
            self.widen(node);
        }
        if let (Home::Var(var), Operand::Var(temporary), true) = (home, value, certain) {
            // Reads will use the temporary, so it stands for the variable in the printed code.
            let name = self.kernel.vars[var.0].name.clone();
            let temporary = &mut self.kernel.vars[temporary.0].name;
            *temporary = temporary.take().or(name);
        }
        match home {
            Home::Var(var) => self.emit(Action::Compute(Op::Copy), &[value], &[var]),
            Home::Array(memory) => self.emit(Action::Store(memory, Alignment::Whole), &[index, value], &[]),
        }
        Ok(())
    }
}

impl Cell {
    /// Returns whether something that was known no longer is.
    fn update(&mut self, index: Operand, value: Operand, certain: bool) -> bool {
        let Some(index) = index.bits() else {
            self.scattered = true;
            return std::mem::take(&mut self.known).values().any(Option::is_some);
        };
        let before = self.known.get(&index).copied();
        let keeps = match before {
            _ if certain => true,
            Some(known) => known == Some(value),
            // A temporary of an uncertain path may be unset, or set anew, where this is read.
            None => !self.scattered && value.bits().is_some(),
        };
        self.known.insert(index, keeps.then_some(value));
        !keeps && before.flatten().is_some()
    }
}
