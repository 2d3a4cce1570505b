import type { LogChunk, LogPage, LogSource } from "../../api/types";
import { counted } from "../../lib/format";
import { printable, toBytes } from "../../lib/printable";

export const MOST_LINES = 3000;
// Output with no line ends, such as a progress bar's, is cut into lines of this length.
const LONGEST_LINE = 1000;

export interface LogLine {
  id: number;
  task: string;
  /** A "note" is heddle's word about the output, and no part of it. */
  kind: LogChunk["stream"] | "note";
  text: string;
  url?: string;
}

interface Stream {
  decoder: TextDecoder;
  /** The line that has not ended yet. */
  open?: LogLine;
}

export const taskName = ({ group, index }: Pick<LogSource, "group" | "index">) =>
  `${printable(group)}.${String(index)}`;

/** Joins chunks, which may end within a line or a character, into the latest lines of a job. */
export class LogBuffer {
  private lines: LogLine[] = [];
  private readonly streams = new Map<string, Stream>();
  private count = 0;

  add(page: LogPage) {
    for (const chunk of page.chunks) this.addChunk(chunk);
    for (const attempt of page.preempted) this.push(attempt, "note", attempt.message);
    for (const attempt of page.unreachable) {
      const text = `this output is on the node ${attempt.node}, and cannot be read from here`;
      this.push(attempt, "note", text).url = attempt.url ?? undefined;
    }
    this.lines = this.lines.slice(-MOST_LINES);
    for (const [key, { open }] of this.streams) {
      if (!this.holds(open)) this.streams.delete(key);
    }
  }

  snapshot() {
    return {
      lines: this.lines.map((line) => ({ ...line })),
      forgotten: this.count - this.lines.length,
    };
  }

  private addChunk(chunk: LogChunk) {
    const key = JSON.stringify([chunk.group, chunk.index, chunk.attempt, chunk.stream]);
    if (chunk.dropped_bytes > 0) {
      this.push(chunk, "note", `${counted(chunk.dropped_bytes, "byte")} missing from the log`);
      this.streams.delete(key);
    }
    const stream = this.streams.get(key) ?? { decoder: new TextDecoder() };
    this.streams.set(key, stream);

    const bytes = toBytes(chunk.data);
    const pieces = stream.decoder.decode(bytes, { stream: true }).split("\n");
    pieces.forEach((piece, index) => {
      const isLast = index === pieces.length - 1;
      if (isLast && bytes.at(-1) === 0x0a) return;
      let line = stream.open ?? this.push(chunk, chunk.stream, "");
      line.text += piece;
      while (line.text.length > LONGEST_LINE) {
        const rest = line.text.slice(LONGEST_LINE);
        line.text = line.text.slice(0, LONGEST_LINE);
        line = this.push(chunk, chunk.stream, rest);
      }
      if (!isLast && line.text.endsWith("\r")) line.text = line.text.slice(0, -1);
      stream.open = isLast ? line : undefined;
    });
  }

  private push(source: LogSource, kind: LogLine["kind"], text: string) {
    const line: LogLine = { id: this.count++, task: taskName(source), kind, text };
    this.lines.push(line);
    return line;
  }

  private holds(line?: LogLine) {
    return line !== undefined && line.id >= this.count - this.lines.length;
  }
}
