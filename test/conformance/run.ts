// `npm run test:conformance`: against the service that GARBOARD_URL names, or else `garboard serve` in a new home.
import { ApiClient } from '../support/api-client';
import { Cli } from '../support/cli';
import { describeApi } from './api';
import { describeWorkflows } from './workflows';

jest.setTimeout(300_000);

const { GARBOARD_URL: given, GARBOARD_API_KEY = '' } = process.env;
const cli = new Cli();
let service: ApiClient;

beforeAll(async () => {
  const { url, key } = given ? { url: new URL(given).origin, key: GARBOARD_API_KEY } : await cli.serve();
  service = new ApiClient(url, key);
});
afterAll(() => cli.dispose());

describeApi(() => service);
// A service on another machine cannot reach this one's loopback.
if (!given || ['127.0.0.1', 'localhost'].includes(new URL(given).hostname)) describeWorkflows(() => service);
