import type { Operation, OperationEvent } from '../../shared/api';
import { duration, titleOf } from '../../shared/words';
import { Board } from './board';
import { inform, type Line, linesOf, paint } from './terminal';

export interface Progress {
  show(events: OperationEvent[]): void;
  end(): void;
}

const FRAME_MS = 100;

function eventLines({ time, subject, step, state, message }: OperationEvent): Line[] {
  const detail = message ? `: ${message.replaceAll('\n', '\n    ')}` : '';
  return linesOf(`${time.replace(/\.\d+/, '')} ${subject} ${step} ${state}${detail}`);
}

export async function startProgress(operation: Operation): Promise<Progress> {
  if (process.stderr.isTTY && process.env.TERM !== 'dumb') return liveProgress(operation);
  inform(`${operation.startedAt.replace(/\.\d+/, '')} ${titleOf(operation)}: operation ${operation.id}`);
  return { show: (events) => inform(events.flatMap(eventLines)), end: () => {} };
}

async function liveProgress(operation: Operation): Promise<Progress> {
  const { stderr } = process;
  const { createLogUpdate } = await import('log-update');
  const update = createLogUpdate(stderr, { showCursor: true });
  const board = new Board();
  let rows: Line[] = [];

  const draw = (): void => {
    const title = `${titleOf(operation)}  ${duration(Date.now() - Date.parse(operation.startedAt))}`;
    update(paint(stderr, [{ text: title, style: 'bold' }, ...rows], (stderr.columns || 80) - 1));
  };
  const timer = setInterval(draw, FRAME_MS);

  return {
    show(events) {
      for (const event of events) board.add(event);
      rows = board.lines(Math.max(2, (stderr.rows || 24) - 4));
      const warnings = events.filter(({ state }) => state === 'warning');
      if (warnings.length === 0) return;
      update.clear();
      inform(
        warnings.flatMap(({ subject, step, message }) => linesOf(`warning: ${subject}: ${message ?? step}`, 'yellow')),
      );
    },
    end() {
      clearInterval(timer);
      update.clear();
      if (!operation.planOnly) stderr.write(paint(stderr, rows, (stderr.columns || 80) - 1));
    },
  };
}
