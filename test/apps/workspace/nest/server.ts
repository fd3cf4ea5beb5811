// Orders are read over HTTP, and written by a RabbitMQ consumer that requeues what it cannot store.
import 'reflect-metadata';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Get, Inject, Module, Param, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ClientsModule, Ctx, EventPattern, Payload, Transport } from '@nestjs/microservices';
import { PrismaPg } from '@prisma/adapter-pg';
import retry from 'p-retry';
import { lastValueFrom } from 'rxjs';
import { PrismaClient } from './generated/client.js';

const { DATABASE_URL, AMQP_URL, QUEUE, PORT } = process.env;
const prisma = new PrismaClient({ adapter: new PrismaPg({ connectionString: DATABASE_URL }) });
const broker = { urls: [AMQP_URL], queue: QUEUE };

@Controller('orders')
class Orders {
  constructor(@Inject('queue') private readonly queue) {}

  @Get(':id')
  async read(@Param('id') id: string) {
    const find = () => prisma.order.findUnique({ where: { id: Number(id) } });
    return { order: await retry(find, { retries: 3, minTimeout: 50 }) };
  }

  @Post(':id')
  async place(@Param('id') id: string) {
    await lastValueFrom(this.queue.emit('placed', { id: Number(id), item: 'lamp' }));
    return { queued: true };
  }

  @EventPattern('placed')
  async store(@Payload() order, @Ctx() context) {
    try {
      await prisma.order.createMany({ data: [order], skipDuplicates: true });
      context.getChannelRef().ack(context.getMessage());
    } catch {
      await sleep(500);
      context.getChannelRef().nack(context.getMessage());
    }
  }
}

@Module({
  imports: [ClientsModule.register([{ name: 'queue', transport: Transport.RMQ, options: broker }])],
  controllers: [Orders],
})
class Shop {}

const app = await NestFactory.create(Shop);
app.connectMicroservice({
  transport: Transport.RMQ,
  options: { ...broker, noAck: false, prefetchCount: 10 },
});
await app.startAllMicroservices();
await app.listen(Number(PORT), '127.0.0.1');
