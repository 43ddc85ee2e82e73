/** The job of a script that uses Parquet or Paimon. Importing it loads them. */
import { job } from '../../api/job.js';
import { parquetSource } from '../../connectors/parquet/source.js';
import { buildScript } from './job.js';
import { provideLake } from './lake.js';
import { findPaimonTable, isTableOption, PaimonConnector } from './tables/paimon.js';

provideLake({ parquetSource, findPaimonTable, isTableOption, PaimonConnector, job: job(import.meta.url, buildScript) });
