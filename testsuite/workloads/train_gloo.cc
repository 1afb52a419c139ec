/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * One rank of a job on Gloo's ibverbs transport, with the settings of training.h, and RANK and
 * WORLD_SIZE. The ranks meet through files in the current folder. SHAPE is one of:
 *
 *   ring, chunked, doubling   Gloo's allreduce of that name
 *   ddp       a broadcast from rank 0, and then the chunked allreduce
 *   halves    the even and the odd ranks add up apart
 */
#include <gloo/allreduce_halving_doubling.h>
#include <gloo/allreduce_ring.h>
#include <gloo/allreduce_ring_chunked.h>
#include <gloo/broadcast_one_to_all.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/rendezvous/prefix_store.h>
#include <gloo/transport/ibverbs/device.h>

#include "training.h"

using Context = std::shared_ptr<gloo::rendezvous::Context>;

static Context join(gloo::rendezvous::Store &files, int rank, int ranks)
{
	int parts = is_set("SHAPE", "halves") ? 2 : 1;
	gloo::rendezvous::PrefixStore store(std::to_string(rank % parts), files);
	Context context = std::make_shared<gloo::rendezvous::Context>(rank / parts, ranks / parts);
	auto device =
		gloo::transport::ibverbs::CreateDevice({ "mlx5_" + std::to_string(rank), 1, 0 });

	context->setTimeout(std::chrono::milliseconds(setting("TIMEOUT_MS") ?: 600000));
	context->connectFullMesh(store, device);
	return context;
}

static gloo::Algorithm *make_allreduce(const Context &context, std::vector<float> &values)
{
	if (is_set("SHAPE", "ring"))
		return new gloo::AllreduceRing<float>(context, { values.data() }, values.size());
	if (is_set("SHAPE", "doubling"))
		return new gloo::AllreduceHalvingDoubling<float>(context, { values.data() },
								 values.size());
	return new gloo::AllreduceRingChunked<float>(context, { values.data() }, values.size());
}

int main()
{
	int rank = setting("RANK"), ranks = setting("WORLD_SIZE");
	std::vector<float> gradients(setting("BYTES") / sizeof(float)), buffers(100);
	gloo::rendezvous::FileStore files("store");
	Context context = join(files, rank, ranks);
	std::vector<gloo::Algorithm *> collectives;
	std::vector<std::string> all;

	if (is_set("SHAPE", "ddp"))
		collectives.push_back(new gloo::BroadcastOneToAll<float>(
			context, { buffers.data() }, buffers.size()));
	collectives.push_back(make_allreduce(context, gradients));
	for (int step = 0; step < setting("STEPS"); step++) {
		work_for(compute_us(step, rank));
		load_batch(step, rank, ranks);
		for (gloo::Algorithm *collective : collectives)
			collective->run();
	}
	files.set("done" + std::to_string(rank), { 1 });
	for (int other = 0; other < ranks; other++)
		all.push_back("done" + std::to_string(other));
	files.wait(all, std::chrono::minutes(10));
	exit(0);
}
