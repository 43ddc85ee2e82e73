/** The job that `millrace table import` runs. */
import { type Job, job } from '../../api/job.js';
import type { CsvOptions } from '../../connectors/files/csv.js';
import { fileSource } from '../../connectors/files/file-source.js';
import { paimon } from '../../connectors/paimon/handle.js';
import type { BlockSource } from '../../contracts/connector.js';
import type { Block, Format } from '../../formats/text/blocks.js';
import { csvRecords } from './import/csv-records.js';
import { jsonlRecords } from './import/jsonl-records.js';
import type { TableRecord, Target } from './import/records.js';

export interface Input {
  readonly path: string;
  readonly format: 'csv' | 'jsonl';
  /** Undefined for a pipe. */
  readonly sizeBytes: number | undefined;
}

export interface ImportParams extends Target {
  readonly dir: string;
  readonly options: Readonly<Record<string, string>>;
  readonly inputs: readonly Input[];
  readonly reading: CsvOptions;
}

export const importJob: Job<void, ImportParams> = job(import.meta.url, (flow, params: ImportParams) => {
  flow.from('files', inOrder(params)).to('table', paimon(params.dir, { options: params.options }).sink());
});

/**
 * All the files are one split, as only that keeps each key's records in order, so that the last file has the last word.
 * It cannot be resumed, which a job with no checkpoint before its last never asks for.
 */
function inOrder(params: ImportParams): BlockSource<TableRecord, null, Block<unknown> & Pick<Input, 'format'>> {
  const { inputs } = params;
  const formats: Record<Input['format'], Format<TableRecord, unknown>> = {
    csv: csvRecords(params, params.reading),
    jsonl: jsonlRecords(params, params.reading),
  };
  const totalBytes = inputs.reduce((sum, { sizeBytes = Number.NaN }) => sum + sizeBytes, 0) || undefined;
  return {
    splits: () => ['all'],
    isOneShot: () => true,
    size: () => totalBytes,
    async *read(_split, _from, context) {
      let laterBytes = totalBytes ?? 0;
      for (const { path, format, sizeBytes = 0 } of inputs) {
        laterBytes -= sizeBytes;
        const reads = fileSource(path, formats[format]).read(path, undefined, context);
        for await (const { block, pending = 0 } of reads) {
          yield { block: { ...block, format }, position: null, ...(totalBytes && { pending: pending + laterBytes }) };
        }
      }
    },
    parse: (block) => formats[block.format].parse(block),
  };
}
