// The status page: asks for a key, then keeps the view that the address names up to date.
import { apiKey, Refused } from './api';
import { clusterList, clusterView } from './clusters';
import { h, show } from './dom';
import { operationView } from './operation';
import { link, muted, type View } from './parts';

const RETRY_MS = 3000;

const find = (selector: string): HTMLElement => document.querySelector(selector) as HTMLElement;
const [main, nav, trouble, forget] = [find('main'), find('nav'), find('#trouble'), find('header button')];
let current = new AbortController();

function viewAt(address: string): View {
  const [, kind, name = ''] = /^#\/(clusters|operations)\/([a-z0-9][a-z0-9.-]*)$/.exec(address) ?? [];
  if (!kind) return clusterList();
  return kind === 'clusters' ? clusterView(name) : operationView(name);
}

function open(complaint = ''): void {
  current.abort();
  current = new AbortController();
  const view = viewAt(location.hash);
  document.title = [...view.trail.slice(0, 1).map(([text]) => text), 'Garboard'].join(' · ');
  show(
    nav,
    link('Garboard', '#/'),
    view.trail.map(([text, href]) => link(text, href)),
  );
  show(trouble, complaint);
  main.replaceChildren();
  forget.hidden = apiKey.get() === null;
  if (forget.hidden) askForKey();
  else void keepShowing(view, current.signal);
}

function askForKey(): void {
  const rules = { required: '', pattern: '[ -~]+', title: 'A key has only ASCII characters.' };
  const input = h('input', { id: 'key', type: 'password', autocomplete: 'off', ...rules }) as HTMLInputElement;
  const note = muted('A read key is enough. It stays in this tab.');
  const form = h(
    'form',
    { class: 'card' },
    h('label', { for: 'key' }, 'API key'),
    input,
    h('button', {}, 'Open'),
    note,
  );
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    apiKey.set(input.value.trim());
    open();
  });
  main.append(form);
  input.focus();
}

async function keepShowing(view: View, signal: AbortSignal): Promise<void> {
  main.focus();
  for (let pauseMs: number | undefined = 0; pauseMs !== undefined && !signal.aborted;) {
    try {
      const loaded = await view.load(signal);
      signal.throwIfAborted();
      show(main, loaded.content);
      show(trouble);
      pauseMs = loaded.pauseMs;
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refused && error.problem.status === 401) {
        apiKey.forget();
        return open('The service does not accept that key.');
      }
      show(trouble, error instanceof Refused ? error.message : 'The service does not answer. Trying again.');
      pauseMs = RETRY_MS;
    }
    await new Promise((resume) => setTimeout(resume, pauseMs));
    // A tab that nobody looks at costs the service nothing.
    while (document.hidden)
      await new Promise((resume) => document.addEventListener('visibilitychange', resume, { once: true }));
  }
}

forget.addEventListener('click', () => {
  apiKey.forget();
  open();
});
addEventListener('hashchange', () => open());
open();
