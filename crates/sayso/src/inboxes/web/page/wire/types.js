// Wire's types as the page gets them. `.ci/run` makes "wire-schema" from docs/wire.schema.json. Only the type checker
// reads this file.

/** @import * as Wire from "wire-schema" */

/**
 * A request as it comes to a client that asked for views.
 * @typedef {Wire.ApprovalRequest & {sayso: Wire.Details & {view: Wire.View}}} Request
 */

/**
 * A record of a call. The schema has its fields as optional, since they have defaults, but the gate sends them.
 * @typedef {Required<Wire.Record> & {result: Wire.Ending, view: Wire.RecordView}} Entry
 */

/** @typedef {Wire.Grant & {view: Wire.GrantView}} Grant */
/** @typedef {{entries: Entry[], next: number | null, agents: string[], projects: string[]}} History */
/** @typedef {{count: number, records: Entry[]}} Missed */

/**
 * What each method gives, which the schema does not say.
 * @typedef {{
 *   "sayso/answer": Wire.Answered,
 *   "sayso/away": Wire.Away,
 *   "sayso/back": Missed,
 *   "sayso/diff": Wire.Diff & {lines: Wire.Line[]},
 *   "sayso/grants": Grant[],
 *   "sayso/history": History,
 *   "sayso/mode": unknown,
 *   "sayso/preview": Wire.Preview,
 *   "sayso/revoke": unknown,
 *   "sayso/sessions": Wire.SessionInfo[],
 *   "sayso/stats": Wire.Stats,
 *   "sayso/revision": Wire.GateStatus,
 *   "sayso/undo": Wire.Undone & {lines: Wire.Line[]},
 * }} Results
 */

/**
 * @template {keyof Results} Method
 * @typedef {Extract<Wire.Query, {method: Method}>["params"]} Params
 */

export {};
