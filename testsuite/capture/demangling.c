/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The names of C++ and Rust functions become readable, short, and free of spaces. */
#include "capture/user/naming.h"
#include "lib/tap.h"

int main(void)
{
	static const char *const names[][2] = {
		{ "main", "main" },
		{ "_Znot_a_symbol", "_Znot_a_symbol" },
		{ "_ZN4gloo9transport7ibverbs6Buffer8waitRecvEv",
		  "gloo::transport::ibverbs::Buffer::waitRecv" },
		{ "_ZN4gloo20AllreduceRingChunkedIfE3runEv", "gloo::AllreduceRingChunked::run" },
		{ "_ZN12_GLOBAL__N_14loadEi", "load" },
		{ "_ZZ4mainENKUlvE_clEv", "main::{lambda}::operator()" },
		{ "_ZN3BoxIiEltERKS0_", "Box::operator<" },
		{ "_Znwm", "operator_new" },
		{ "_ZN4load5batch17h0123456789abcdefE", "load::batch" },
		{ "_RNvCs1234_5train10load_batch", "train::load_batch" },
		{ "_ZN44_$LT$train..Loader$u20$as$u20$core..Drop$GT$4drop17h0123456789abcdefE",
		  "train::Loader::drop" },
		{ "_ZN5torch11distributed8autograd6engine6detail19ProcessGroupWrapper16waitForAllOthersEv",
		  "engine::detail::ProcessGroupWrapper::waitForAllOthers" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *name = readable_name(names[i][0]);

		is_text(name, names[i][1], names[i][1]);
		free(name);
	}
	return done_testing();
}
