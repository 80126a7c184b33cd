import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import { azureIdentity, identitySource } from '../../../activities/azure/credential';
import { AzureServer } from '../../simulators/azure/server';

const AUDIENCE = 'https://vault.example';
let azure: AzureServer;
beforeAll(async () => void (azure = await AzureServer.start()));
afterAll(() => azure.stop());

async function signIn(settings: NodeJS.ProcessEnv): Promise<string> {
  const { token } = await azureIdentity({ ...azure.settings, ...settings }).getToken(`${AUDIENCE}/.default`);
  return azure.entra.check({ headers: { authorization: `Bearer ${token}` } }, AUDIENCE);
}

test('signs in with a client secret at the authority that the operator set', async () => {
  expect(await signIn({})).toBe('valid');
});

test('exchanges a federated token from a file', async () => {
  const file = `${azure.certificate.file}.oidc`;
  writeFileSync(file, `${azure.entra.assertion}\n`);
  expect(await signIn({ AZURE_CLIENT_SECRET: '', AZURE_FEDERATED_TOKEN_FILE: file })).toBe('valid');
});

test("exchanges a GitHub job's OIDC token", async () => {
  const github = http.createServer(({ url, headers }, response) => {
    const asked = url === '/?job=1&audience=api%3A%2F%2FAzureADTokenExchange' && headers.authorization === 'Bearer job';
    response
      .writeHead(asked ? 200 : 403, { connection: 'close' })
      .end(JSON.stringify({ value: azure.entra.assertion }));
  });
  await once(github.listen(0, '127.0.0.1'), 'listening');
  const verdict = signIn({
    AZURE_CLIENT_SECRET: '',
    ACTIONS_ID_TOKEN_REQUEST_URL: `http://127.0.0.1:${(github.address() as any).port}/?job=1`,
    ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'job',
  });
  expect(await verdict.finally(() => github.close())).toBe('valid');
});

test("a wrong secret fails for good, in Entra ID's words and without the secret", async () => {
  const error = await signIn({ AZURE_CLIENT_SECRET: 'not-the-secret' }).catch((thrown) => thrown);
  expect(error).toMatchObject({ transient: false, message: expect.stringContaining('AADSTS7000215') });
  expect(error.message).not.toContain('not-the-secret');
});

test('names the setting that is missing', async () => {
  await expect(signIn({ AZURE_TENANT_ID: '' })).rejects.toThrow('AZURE_TENANT_ID is not set');
});

test('keeps a token until told to forget it', async () => {
  const identity = azureIdentity(azure.settings);
  const token = async () => (await identity.getToken(`${AUDIENCE}/.default`)).token;
  const first = await token();
  expect(await token()).toBe(first);
  identity.forget();
  expect(await token()).not.toBe(first);
});

test('chooses a managed identity only where the host has announced one', () => {
  const bare = jest.replaceProperty(process, 'env', {});
  expect(identitySource({ AZURE_CLIENT_ID: 'app' })).toBe('cli');
  bare.replaceValue({ IDENTITY_ENDPOINT: 'http://127.0.0.1:1', IDENTITY_HEADER: 'header' });
  expect(identitySource({ AZURE_CLIENT_ID: 'app' })).toBe('managed');
  bare.restore();
});
