import { spansOf } from '../../ui/spans';

/** Each line is `second subject step state message`. */
function spans(...lines: string[]) {
  const events = lines.map((line, index) => {
    const [second, subject, step, state, message] = line.split(' ');
    return { seq: index + 1, time: new Date(Number(second) * 1000).toISOString(), subject, step, state, message };
  });
  return Object.fromEntries(spansOf(events as any));
}

test('a step runs from its start to its end, and then waits for nothing', () => {
  expect(spans('1 a join started', '2 a join waiting etcd', '5 a join done')).toEqual({
    a: [{ step: 'join', start: 1000, end: 5000, state: 'done', lane: 0 }],
  });
});

test('a step that runs twice has two bars in one lane', () => {
  const { a } = spans('1 a inspect started', '2 a inspect done', '2 a inspect started', '4 a inspect failed why');
  expect(a).toMatchObject([
    { end: 2000, state: 'done', lane: 0 },
    { start: 2000, end: 4000, state: 'failed', message: 'why', lane: 0 },
  ]);
});

test('steps that overlap lie in lanes of their own', () => {
  const { a } = spans('1 a restart started', '2 a drain started', '3 a drain done', '4 a restart done');
  expect(a.map(({ lane }) => lane)).toEqual([0, 1]);
});

test("a wait on a subject with no step of its own ends with the others' step", () => {
  const { pod } = spans('1 a drain started', '2 pod drain waiting budget', '7 a drain done');
  expect(pod).toEqual([{ step: 'drain', start: 2000, end: 7000, state: 'done', lane: 0 }]);
});
