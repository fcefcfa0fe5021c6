/** The queries about runners and slots that several parts of one step share. */
import { limits } from "../../model/limits.js";
import type { Slot } from "../../model/stored/resources.js";
import type { Table } from "../ports/table.js";
import { kinds } from "./kinds.js";
import { readPartition, type Unreadable } from "./read.js";
import { type RunnerRow, readRunners } from "./rows.js";
import type { Transaction } from "./transaction.js";

export function loadRunnerRows(tx: Transaction, environment: string): Promise<RunnerRow[]> {
  return tx.once(`runners ${environment}`, () => readRunners(tx.plane.table, environment));
}

export function readTakenSlots(
  table: Table,
  queue: string,
  unreadable?: Unreadable,
): Promise<Slot[]> {
  return readPartition(table, kinds.slot, queue, { limit: limits.concurrentRuns }, unreadable);
}

export function loadTakenSlots(tx: Transaction, queue: string): Promise<Slot[]> {
  return tx.once(`slots ${queue}`, () => readTakenSlots(tx.plane.table, queue));
}
