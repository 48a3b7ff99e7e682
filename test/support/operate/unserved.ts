import { defineController } from '../../../shared/controller/define.ts';
import { watch } from '../../../shared/controller/watch.ts';
import { Note } from './notes.ts';

/** Watches a kind whose CRD no cluster has. */
export default defineController({
  name: 'unserved',
  watches: [watch({ ...Note, group: 'absent.example.com' })],
  async reconcile() {},
});
