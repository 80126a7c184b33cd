import { Board } from '../../cli/output/board';
import { eventOf } from './scripted-service';

function linesOf(events, height) {
  const board = new Board();
  for (const event of events) board.add(event);
  return board.lines(height).map((line: any) => (line.text ?? line).replace(/ +/g, ' '));
}

const nodes = Array.from({ length: 1000 }, (_, index) => `n${index}`);

describe('the live board', () => {
  it('shows each node at its unfinished step, or else its last', () => {
    const events = [
      eventOf('one', 'stage', 'started'),
      eventOf('two', 'drain', 'waiting', 'pod web-1\nand more'),
      eventOf('two', 'stage', 'done'),
      eventOf('one', 'stage', 'done'),
    ];
    expect(linesOf(events, 10)).toEqual(['✓ one stage', '… two drain pod web-1']);
  });

  it('groups a thousand nodes by step, with trouble first', () => {
    const events = [
      ...nodes.map((node) => eventOf(node, 'start', 'started')),
      eventOf('n500', 'start', 'waiting', 'the API server'),
      eventOf('n900', 'start', 'failed', 'disk full'),
    ];
    expect(linesOf(events, 20)).toEqual([
      '✗ n900 start disk full',
      '… n500 start the API server',
      '› n0, n1 +996 start',
    ]);
  });

  it('never outgrows the screen', () => {
    const lines = linesOf(
      nodes.map((node) => eventOf(node, `step of ${node}`, 'started')),
      5,
    );
    expect(lines.slice(4)).toEqual([' and 996 more']);
  });
});
