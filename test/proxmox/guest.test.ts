import { lookAtGuest } from '../../activities/proxmox/guest';
import { client, failureOf, host, scope } from '../support/ssh-fixture';
import { newKey } from '../support/ssh-server';

describe('a VM that is booting', () => {
  test('is waited for while it refuses the login, as cloud-init may not have made its user yet', async () => {
    const { target } = await host({ authorized: [newKey()] });
    const seen = await lookAtGuest(client().ssh, { name: 'vm', ssh: target }, 0, scope);
    expect(seen).toMatchObject({ done: false, waitingFor: { vm: expect.stringMatching(/^SSH \(root@/) } });
  });

  test('is not waited for with a key that cannot be read', async () => {
    const ssh = { ...(await host()).target, privateKey: await scope.secrets.keep('not a key') };
    expect(await failureOf(lookAtGuest(client().ssh, { name: 'vm', ssh }, 0, scope))).toMatchObject({
      code: 'ssh-credential',
    });
  });

  test.each([
    [124, { vm: 'cloud-init to finish' }],
    [2, {}],
  ])('is waited for only while cloud-init runs (exit status %i)', async (exitCode, waitingFor) => {
    const ssh: any = { run: async () => ({ exitCode }) };
    expect((await lookAtGuest(ssh, { name: 'vm', ssh: {} as never }, 0, scope)).waitingFor).toEqual(waitingFor);
  });
});
