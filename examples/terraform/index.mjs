/** @param {{Records: {body: string}[]}} event */
export async function handler(event) {
  for (const record of event.Records) console.log(`Got ${record.body}`);
}
