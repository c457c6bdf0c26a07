import { defineConfig } from 'vitest/config'

const shared = {
  hookTimeout: 60_000,
  // Long enough for a busy machine.
  expect: { poll: { timeout: 30_000 } },
  setupFiles: ['test/support/seed.ts'],
}

export default defineConfig({
  oxc: { target: 'node20' },
  test: {
    globalSetup: ['test/support/build.ts'],
    maxWorkers: 2,
    projects: [
      {
        oxc: { target: 'node20' },
        test: {
          ...shared,
          name: 'quick',
          include: ['test/**/*.test.ts'],
          exclude: ['test/slow/**'],
          testTimeout: 90_000,
        },
      },
      {
        oxc: { target: 'node20' },
        test: {
          ...shared,
          name: 'slow',
          include: ['test/slow/**/*.test.ts'],
          testTimeout: 900_000,
          fileParallelism: false,
        },
      },
    ],
  },
})
