//! Tests through the real binary. Each has a home and a daemon of its own.
#![cfg(test)]

mod agent;
mod amending;
mod audit;
mod broker;
mod check;
mod checkpoints;
mod context;
mod daemon;
mod faults;
mod fuzz;
mod health;
mod help;
mod hooks;
mod import;
mod lasting;
mod links;
mod looking;
mod mending;
mod notify;
mod providers;
mod proxies;
mod quorums;
mod sandbox;
mod secrets;
mod setup;
mod sharing;
mod showing;
mod size;
mod store;
mod support;
mod team;
mod terminal;
mod views;
mod web;
mod wire;
