# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Turns the rows of ofed_drivers.stp into a table for C.

BEGIN {
	print "/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */"
	print "/* Generated: X(driver, module, post_send, post_recv, post_srq_recv, poll_cq). */"
	print "#ifndef IBTAP_DRIVERS"
	print "#define IBTAP_DRIVERS(X) \\"
}

sub(/^@_ib_posts/, "X") { sub(/\)$/, ", \"\")") }
sub(/^@_ib_driver/, "X") || /^X/ { print "\t" $0 " \\" }

END { print "\n#endif" }
