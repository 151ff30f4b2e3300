//! Where a person sees requests and answers them. Each is given its gate, and `view` lays a request out for all.

pub mod notify;
pub mod terminal;
pub mod view;
pub mod web;
