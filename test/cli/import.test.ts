import { parse, parseAllDocuments } from 'yaml';
import { Cli } from '../support/cli';
import { save } from './documents';

let cli: Cli;

beforeEach(() => {
  cli = new Cli();
});
afterEach(() => cli.dispose());

const k3s = (inputs: string) => `module "home_lab" {
  source  = "xunleii/k3s/module"
  version = "~> 3.0"
${inputs}
}
`;
const ONE_SERVER = 'servers = { one = { ip = "192.0.2.10" } }';

async function imported(args: string[], options = {}) {
  const { code, stdout, stderr } = await cli.run(['import', ...args], options);
  if (code !== 0) throw new Error(stderr);
  return { document: parseAllDocuments(stdout)[0].toJS(), stdout, stderr };
}

describe('a Terraform folder', () => {
  it('becomes a valid document, with variables as Terraform would choose them', async () => {
    const variables = ['a', 'b', 'c', 'd', 'e'].map((name) => `variable "${name}" { default = "default" }`);
    save(cli, 'infra/variables.tf', `${variables.join('\n')}\nvariable "ips" { default = { one = ["192.0.2.10"] } }`);
    save(cli, 'infra/locals.tf', 'locals {\n  zone = "z-${var.a}"\n  node = { ip = var.ips["one"][0] }\n}');
    save(cli, 'infra/terraform.tfvars', 'c = "tfvars"\nd = "tfvars"\ne = "tfvars"');
    save(cli, 'infra/x.auto.tfvars.json', '{ "d": "auto", "e": "auto" }');
    save(cli, 'prod.tfvars', 'e = "named"');
    save(cli, 'infra/note.txt', 'from a file\n');
    const inputs = `
      depends_on = [hcloud_server.all]
      servers = { one = local.node }
      agents = { two = {
        ip = "192.0.2.20" // a comment
        labels = { a = var.a, b = var.b, c = var.c, d = var.d, e = "\${var.e}", (local.zone) = 1 }
        annotations = { literal = "$\${HOME} 100%%{x}", note = file("\${path.module}/note.txt") }
      } }`;
    save(cli, 'infra/main.tf', `\ufeff${k3s(inputs)}module "net" { source = "a/vpc/aws" }`.replaceAll('\n', '\r\n'));

    const env = { TF_VAR_b: 'env', TF_VAR_c: 'env' };
    const { document, stdout, stderr } = await imported(['infra', '--var-file', 'prod.tfvars'], { env });

    expect(document).toEqual({
      kind: 'k3s',
      name: 'home-lab',
      spec: {
        servers: { one: { ip: '192.0.2.10' } },
        agents: {
          two: {
            ip: '192.0.2.20',
            labels: { a: 'default', b: 'env', c: 'tfvars', d: 'auto', e: 'named', 'z-default': 1 },
            annotations: { literal: '${HOME} 100%{x}', note: 'from a file\n' },
          },
        },
      },
    });
    expect(await cli.ok(['validate', '-f', '-'], { input: stdout })).toBe('k3s home-lab is valid.\n');
    expect(stderr).toContain('from module.home_lab at infra/main.tf:1\n');
    expect(stderr).toContain('infra/main.tf:13: module.net was not imported');
    expect(stderr).toMatch(/adopt: true[^]*terraform state rm module.home_lab\n/);
  });

  it('prints no secret, wherever one stood', async () => {
    const inputs = `
      global_flags = ["--no-such-flag", "--token=planted-1", "--tls-san k.example.com", "--etcd-s3-bucket \${var.hidden}"]
      k3s_install_env_vars = { HTTPS_PROXY = "http://me:planted-2@proxy:3128", NO_PROXY = "localhost" }
      servers = {
        one = { ip = "192.0.2.1", connection = { password = "planted-3", private_key = file("keys/id") } }
        two = { ip = "192.0.2.2", connection = { password = "planted-3", private_key = tls_private_key.ssh.private_key_pem } }
        three = { ip = "192.0.2.3", connection = { password = var.unset, private_key = file(pathexpand("~/.ssh/id")) } }
      }
      agents = { for host in var.hosts : host.name => {
        connection = {
          password = "planted-6"
          sudo_password = host.password
          private_key = trimspace(tls_private_key.ssh.private_key_pem)
          bastion_private_key = file("\${path.module}/keys/id")
        }
      } }
      server_node = { connection = { password = "planted-4" } }`;
    save(cli, 'infra/main.tf', `variable "hidden" {\n  sensitive = true\n  default = "planted-5"\n}\n${k3s(inputs)}`);

    const { document, stdout, stderr } = await imported(['-f', 'infra/main.tf', '--name', 'lab']);

    expect(stdout + stderr).not.toContain('planted');
    expect(document.spec).toMatchObject({
      global_flags: [
        '--no-such-flag',
        { env: 'LAB_GLOBAL_FLAGS_1' },
        '--tls-san k.example.com',
        { env: 'LAB_GLOBAL_FLAGS_3' },
      ],
      k3s_install_env_vars: { HTTPS_PROXY: { env: 'LAB_HTTPS_PROXY' }, NO_PROXY: 'localhost' },
      servers: {
        one: { connection: { password: { env: 'LAB_PASSWORD' }, private_key: { file: 'infra/keys/id' } } },
        two: { connection: { password: { env: 'LAB_PASSWORD' }, private_key: { env: 'LAB_PRIVATE_KEY' } } },
        three: { connection: { password: { env: 'TF_VAR_unset' }, private_key: { file: '.ssh/id' } } },
      },
    });
    expect(document.spec.agents.$terraform).toContain(
      '{ password = {"env":"LAB_PASSWORD_2"}, sudo_password = host.password, private_key = {"env":"LAB_PRIVATE_KEY_2"}, bastion_private_key = {"file":"infra/keys/id"} }',
    );
    expect(stderr).toContain('LAB_PASSWORD: the value that Terraform has for spec.servers.one.connection.password');
    expect(stderr).toContain('tls_private_key.ssh.private_key_pem');
    expect(stderr).toContain('spec.server_node: unknown key. It is now servers');
  });

  it('withholds a sensitive value from an input that takes no { env }', async () => {
    save(
      cli,
      'main.tf',
      `variable "db" {
        sensitive = true
        default   = { login = "planted-1", port = "29" }
      }
      module "web" {
        source    = "datarootsio/kubernetes-application/module"
        namespace = "shop"
        image     = "nginx:1.29"
        environment_variables = { LOGIN = "as \${var.db.login}", PORT = var.db.port }
      }`,
    );
    const { document, stdout, stderr } = await imported(['.']);
    const gap = { $terraform: 'sensitive' };
    expect(document.spec).toMatchObject({ image: 'nginx:1.29', environment_variables: { LOGIN: gap, PORT: gap } });
    expect(stdout + stderr).not.toContain('planted');
    expect(stderr).toMatch(/environment_variables.LOGIN\n.*sensitive.*environment_variables_from_secret/);
  });

  it('marks what only Terraform can compute, so that it cannot be applied by mistake', async () => {
    const inputs = `
      start_timeout = (local.one) + (local.one)
      drain_timeout = "\${2 * 15}s"
      cidr = var.cidr
      k3s_version = local.circle
      servers = { one = { ip = hcloud_server.one.ipv4_address, labels = merge(var.labels, { a = "}" }) } }
      agents = { for name, host in hcloud_server.agents : name => {
        ip   = host.ipv4_address # it's public
        name = "\${name}-agent"
      } }`;
    const cidr = 'variable "cidr" {\n  type = object({ pods = optional(string, "10.9.0.0/16") })\n  default = {}\n}';
    save(cli, 'main.tf', `${k3s(inputs)}${cidr}\nlocals {\n  circle = local.circle\n  one = 1\n}`);

    const { stdout, stderr } = await imported(['main.tf']);

    const asked = [...stderr.matchAll(/^ {2}(spec\S+)\n.*'format\("%#v\\n", (.*)\)' \| terraform console$/gm)];
    expect(Object.fromEntries(asked.map(([, path, expression]) => [path, expression]))).toEqual({
      'spec.drain_timeout': '"${2 * 15}s"',
      'spec.start_timeout': '(local.one) + (local.one)',
      'spec.cidr': 'var.cidr',
      'spec.k3s_version': 'local.circle',
      'spec.servers.one.ip': 'hcloud_server.one.ipv4_address',
      'spec.servers.one.labels': 'merge(var.labels, { a = "}" })',
      'spec.agents':
        '{ for name, host in hcloud_server.agents : name => { ip   = host.ipv4_address, name = "${name}-agent" } }',
    });
    expect(stderr).not.toContain('Correct:');
    const validated = await cli.run(['validate', '-f', '-'], { input: stdout });
    expect(validated.stderr.match(/stdin:\d+: spec\S+: is not filled in yet/g)).toHaveLength(7);
  });

  it('puts an app on the cluster beside it, knows a local copy by its inputs, and finds faults beside a gap', async () => {
    const app = `module "a" {
      source    = "git::https://example.com/fork/terraform-module-kubernetes-application.git?ref=1"
      name      = "web"
      namespace = kubernetes_namespace.shop.metadata.0.name
      image     = { main = "nginx:\${var.tag}" }
      replicas  = "many"
      environment_variables_from_secret = { main = { KEY = { secret_name = "db", secret_key = "key" } } }
    }`;
    const proxmox = `module "b" {
      source          = "./modules/k3s"
      cluster_name    = "Home-Lab"
      proxmox_nodes   = ["pve1"]
      private_ssh_key = "keys/id"
      masters         = var.masters
    }`;
    save(cli, 'infra/main.tf', `${app}\n${proxmox}`);

    const { stdout, stderr } = await imported(['infra']);

    expect(parseAllDocuments(stdout).map((document) => document.toJS())).toMatchObject([
      { kind: 'proxmox', name: 'home-lab', spec: { private_ssh_key: { file: 'infra/keys/id' } } },
      { kind: 'app', name: 'web', cluster: 'home-lab' },
    ]);
    expect(stderr).toMatch(/Add:\n {2}provider: \{ url/);
    expect(stderr.match(/Correct:(\n .*)+/g)).toEqual([
      expect.stringMatching(/^.*\n {2}spec.replicas: must be a whole.*$/),
    ]);
    expect(stderr).not.toContain('looks like a secret');
    expect(stderr).toContain('terraform state rm module.b module.a');
  });

  it.each([
    [
      'broken syntax',
      'main.tf',
      k3s('servers = {\n  password = "planted\n}'),
      /main.tf:5: is not valid HCL: Invalid multi-line string/,
    ],
    [
      'other modules only',
      'main.tf',
      'module "db" { source = "acme/db/aws" }',
      /no call of a module that Garboard replaces.*main.tf:1: module.db/,
    ],
    ['an override file', 'a_override.tf', k3s(ONE_SERVER), /a_override.tf: may change what the other files say/],
  ])('is refused for %s', async (_cause, file, text, message) => {
    save(cli, file, text);
    const { code, stdout, stderr } = await cli.run(['import', '.']);
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(message);
    expect(stderr).not.toContain('planted');
  });
});

describe('a file of inputs', () => {
  const spec = { servers: { one: { ip: '192.0.2.10', annotations: { a: '${x}' } } } };
  const TFVARS = 'servers = {\n  one = {\n    ip = "192.0.2.10"\n    annotations = { a = "$${x}" }\n  }\n}';

  it.each([
    ['.tfvars', TFVARS],
    ['JSON', JSON.stringify(spec)],
    ["terraform console's JSON", `${JSON.stringify(JSON.stringify(spec))}\n`],
  ])('is imported from %s', async (_form, input) => {
    expect(await cli.json(['import', '-', '--name', 'lab'], { input })).toEqual({ kind: 'k3s', name: 'lab', spec });
  });

  it('is a spec as it is, and its errors have their lines', async () => {
    const run = (command: string, text: string) =>
      cli.run([command, '-f', save(cli, 'lab.tfvars', text), '--kind', 'k3s', '--name', 'lab']);
    expect(parse((await run('render', TFVARS)).stdout).nodes[0].annotations).toEqual({ a: '${x}' });
    expect((await run('validate', TFVARS.replace('.10', ''))).stderr).toContain('lab.tfvars:3: spec.servers.one.ip');
    expect((await run('validate', `${TFVARS}\nname = var.x`)).stderr).toContain('lab.tfvars:7: name: is an expression');
  });
});
