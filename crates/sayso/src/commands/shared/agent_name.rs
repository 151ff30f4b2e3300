//! An agent, as it is named on the command line.

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::doors::agent::Agent;
use crate::doors::agents;

pub fn parser() -> impl TypedValueParser<Value = &'static Agent> {
    let names = PossibleValuesParser::new(agents::ALL.iter().map(|agent| agent.name));
    names.try_map(|name| agents::named(&name).ok_or("there is no such agent"))
}
