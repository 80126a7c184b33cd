// Jest loads CommonJS, so packages that ship only as ES modules are transformed.
const esmOnly = [
  '@peculiar/[^/]+',
  'asn1js',
  'pvtsutils',
  'pvutils',
  '@kubernetes/client-node',
  'openid-client',
  'oauth4webapi',
  'jose',
  'shlex',
  'p-limit',
  'yocto-queue',
];

const common = {
  transform: {
    '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2022' } }],
    '\\.sh$': '<rootDir>/test/support/text-transform.js',
    '\\.html$': '<rootDir>/test/support/page-transform.js',
  },
  transformIgnorePatterns: [`/node_modules/(?!(${esmOnly.join('|')})/)`],
  modulePathIgnorePatterns: ['<rootDir>/dist'],
};

export default {
  testTimeout: 60_000,
  projects: [
    {
      ...common,
      displayName: 'portable',
      testMatch: ['<rootDir>/test/**/*.test.ts'],
      testPathIgnorePatterns: ['<rootDir>/test/lab/'],
    },
    { ...common, displayName: 'conformance', testMatch: ['<rootDir>/test/conformance/run.ts'] },
    { ...common, displayName: 'lab', testMatch: ['<rootDir>/test/lab/**/*.test.ts'] },
  ],
};
