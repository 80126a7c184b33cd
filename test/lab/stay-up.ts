// Runs inside the lab for `lab up`: boots the hosts, prints their document, and stays until the lab is ended.
import { numbered, startLab } from './index';

const options = JSON.parse(process.argv[2]!);
const servers = numbered('server', options.servers);
const agents = numbered('agent', options.agents);
const lab = await startLab({ hosts: [...servers, ...agents], light: options.light });
console.log(JSON.stringify(lab.document({ servers, agents })));
setInterval(() => {}, 2 ** 30);
