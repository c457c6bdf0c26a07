import { test } from 'vitest'
import { crashRepeatedly } from '../support/crashes.ts'

test('a daemon that is killed 40 times keeps every promise that it made', () => crashRepeatedly(40))
