//! The library's `tracing` events, as lines of text.

use std::cell::RefCell;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata};

/// Hands each event to a function.
pub struct Lines(pub fn(String));

impl tracing::Subscriber for Lines {
    fn event(&self, event: &Event) {
        let mut line = event.metadata().target().to_owned();
        event.record(&mut |field: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            line += &format!(" {field}={value:?}")
        });
        self.0(line);
    }

    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

thread_local!(static SEEN: RefCell<Vec<String>> = RefCell::default());

/// The events of this thread during `work`.
pub fn events_of(work: impl FnOnce()) -> Vec<String> {
    // A subscriber for one thread would miss the events that another thread has met first.
    let _ =
        tracing::subscriber::set_global_default(Lines(|line| SEEN.with_borrow_mut(|seen| seen.push(line))));
    SEEN.take();
    work();
    SEEN.take()
}

/// Asserts that `work` makes each of `plans`: an event that has all of its words.
#[track_caller]
pub fn assert_reaches(plans: &[&str], work: impl FnOnce()) {
    let seen =
        Vec::from_iter(events_of(work).into_iter().filter(|line| line.starts_with("warpwright::plan")));
    for plan in plans {
        let is_made = |line: &String| {
            plan.split(' ').all(|word| line.replace("message=", "").split(' ').any(|own| own == word))
        };
        assert!(seen.iter().any(is_made), "no plan has `{plan}`: {seen:#?}");
    }
}
