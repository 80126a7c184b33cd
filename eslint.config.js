import js from '@eslint/js';
import jest from 'eslint-plugin-jest';
import tseslint from 'typescript-eslint';

const source = ['activities', 'cli', 'functions', 'infra', 'shared', 'ui'].map((folder) => `${folder}/**/*.ts`);

const layer = (...folders) => ({
  regex: `^(\\.\\./)+(${folders.join('|')})(/|$)`,
  message: 'Imports point one way: cli → HTTP → functions → activities → shared.',
});
const io = {
  regex: '^node:(fs|net|http|https|http2|tls|dns|dgram|child_process|os|timers|worker_threads)(/|$)',
  message: 'Only activities do I/O.',
};
const forbidImports = (...patterns) => ({ '@typescript-eslint/no-restricted-imports': ['error', { patterns }] });

const replayed = 'This code is replayed, so it has no clock, randomness or I/O.';
const deterministic = {
  'no-restricted-globals': [
    'error',
    ...['fetch', 'process', 'performance', 'setTimeout', 'setInterval'].map((name) => ({ name, message: replayed })),
  ],
  'no-restricted-syntax': [
    'error',
    ...[
      "NewExpression[callee.name='Date'][arguments.length=0]",
      "MemberExpression[object.name='Date'][property.name='now']",
      "MemberExpression[object.name='Math'][property.name='random']",
      'ImportSpecifier[imported.name=/^random/]',
    ].map((selector) => ({ selector, message: replayed })),
  ],
};

export default tseslint.config(
  { ignores: ['dist', 'coverage'] },
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    rules: {
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
    },
  },
  {
    files: source,
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-floating-promises': 'error',
      '@typescript-eslint/no-misused-promises': 'error',
      '@typescript-eslint/only-throw-error': 'error',
      eqeqeq: ['error', 'always', { null: 'ignore' }],
    },
  },
  {
    files: ['shared/**/*.ts'],
    rules: { ...forbidImports(layer('activities', 'functions', 'infra', 'cli', 'test'), io), ...deterministic },
  },
  { files: ['activities/**/*.ts'], rules: forbidImports(layer('functions', 'infra', 'cli', 'test')) },
  { files: ['functions/**/*.ts'], rules: forbidImports(layer('infra', 'cli', 'test')) },
  {
    files: ['functions/orchestrations/**/*.ts', 'functions/entities/**/*.ts'],
    rules: {
      ...forbidImports(layer('infra', 'cli', 'test'), { ...layer('activities'), allowTypeImports: true }, io),
      ...deterministic,
    },
  },
  { files: ['infra/**/*.ts'], rules: forbidImports(layer('activities', 'functions', 'shared', 'cli', 'test')) },
  { files: ['cli/**/*.ts'], rules: forbidImports(layer('activities', 'functions', 'test')) },
  { files: ['ui/**/*.ts'], rules: forbidImports(layer('activities', 'functions', 'infra', 'cli', 'test')) },
  {
    files: ['test/**'],
    plugins: { jest },
    rules: {
      '@typescript-eslint/no-explicit-any': 'off',
      'jest/no-focused-tests': 'error',
      'jest/no-disabled-tests': 'error',
      'jest/no-identical-title': 'error',
      'jest/expect-expect': ['error', { assertFunctionNames: ['expect*', 'fc.assert'] }],
    },
  },
);
