import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { quote } from '../../shared/shell';

it('passes any text through a real shell as one unchanged argument', () => {
  const special = fc.constantFrom(...'\'"\\$`*?~#!&|;<>(){}[]=% \t\n\r\u001b-a', '$(id)', "''");
  const any = fc.string({ unit: 'binary' }).map((text) => text.replaceAll('\0', ''));
  const texts = fc.sample(fc.oneof(fc.string({ unit: special }), any), { seed: 1, numRuns: 3000 });
  const printed = execFileSync('sh', { input: `printf '%s\\0' ${texts.map(quote).join(' ')}`, encoding: 'utf8' });
  expect(printed.split('\0')).toEqual([...texts, '']);
});

it('refuses a NUL, which a shell would drop', () => {
  expect(() => quote('a\0b')).toThrow('NUL');
});
