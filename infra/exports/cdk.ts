export { Outboard, type OutboardProps } from '../cdk/outboard.ts';
export { readSettings } from '../installation.ts';
