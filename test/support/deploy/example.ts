import { join } from 'node:path';
import { readSettingsFile } from '../../../infra/settings-file.ts';
import { ROOT } from '../../../infra/setup/paths.js';
import type { SettingsInput } from '../../../shared/settings/settings.ts';

/** The checkout's outboard.yaml, which has every built-in controller on. */
export const EXAMPLE = readSettingsFile(join(ROOT, 'outboard.yaml')) as SettingsInput;

export const GREETER = { module: join(import.meta.dirname, 'greeter.ts') };
