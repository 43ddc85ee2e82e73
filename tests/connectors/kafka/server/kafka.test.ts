/** One file, so that no test runs while another restarts the broker. */
import { IS_REAL, notRun, useBroker } from './broker.js';
import './source.js';
import './sink.js';
import './jobs.js';
import './tables.js';
import './scripts.js';
import './formats.js';
import { realBrokerTests } from './real.js';

useBroker();
if (IS_REAL) realBrokerTests();
else
  notRun(
    'the tests that need real Kafka (transactions, fencing, starts at a time, TLS, SASL, kills)',
    'MILLRACE_KAFKA_BROKER',
  );
