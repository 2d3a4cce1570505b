import { expect, test } from "@playwright/test";
import type { LogChunk } from "../src/api/types";
import { duration, memory } from "../src/lib/format";
import { commandLine } from "../src/lib/printable";
import { LogBuffer } from "../src/pages/job/log-buffer";

/** The lines that these chunks make, when each comes in an answer of its own. */
function linesOf(...chunks: Partial<LogChunk>[]) {
  const buffer = new LogBuffer();
  const usual = {
    group: "main",
    index: 0,
    attempt: 1,
    stream: "stdout",
    data: "",
    dropped_bytes: 0,
  } as const;
  for (const chunk of chunks) {
    buffer.add({
      chunks: [{ ...usual, ...chunk }],
      preempted: [],
      unreachable: [],
      cursor: "",
      done: false,
    });
  }
  return buffer.snapshot().lines.map((line) => line.text);
}

test("log chunks join within a line or a character, and never across tasks", () => {
  expect(
    linesOf({ data: "a" }, { index: 1, data: "x\n\n" }, { data: "b\r" }, { data: "\nc" }),
  ).toEqual(["ab", "x", "", "c"]);
  expect(
    linesOf({ data: { hex: "610ae2" } }, { data: { hex: "82" } }, { data: { hex: "ac0a" } }),
  ).toEqual(["a", "€"]);
});

test("an endless log line is cut, and a gap is named", () => {
  expect(linesOf({ data: "x".repeat(2500) }).map((line) => line.length)).toEqual([1000, 1000, 500]);
  expect(linesOf({ data: "a" }, { data: "b", dropped_bytes: 7 })).toEqual([
    "a",
    "7 bytes missing from the log",
    "b",
  ]);
});

test("figures and commands read as people write them", () => {
  expect([0, 0.25, 59.7, 3661, 90000].map(duration)).toEqual([
    "0s",
    "250ms",
    "1m",
    "1h 1m",
    "1d 1h",
  ]);
  expect([0, 512, 1536, 2 ** 21].map(memory)).toEqual(["0", "512 MiB", "1.5 GiB", "2 TiB"]);
  expect(commandLine(["echo", "it's", "", { hex: "1b" }])).toBe(
    String.raw`echo 'it'\''s' '' '\x1b'`,
  );
});
