# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
Name:           ibtap
Version:        0.2.0
Release:        1%{?dist}
Summary:        Tracer for RDMA software
License:        (GPL-2.0-or-later OR BSD-2-Clause) AND MIT
# From make dist.
Source0:        %{name}-%{version}.tar.gz
# No RPM has dygraphs. The portable archive has these two in share/ibtap/dygraphs.
Source1:        dygraph.min.js
Source2:        copyright

BuildRequires:  gcc make pkgconfig elfutils-devel libmicrohttpd-devel libmnl-devel libzstd-devel ncurses-devel
BuildRequires:  binutils-devel rdma-core-devel systemtap-sdt-devel valgrind-devel
Recommends:     systemtap kernel-devel elfutils-libelf-devel

# The preloaded library defines the symbol versions of libibverbs, and must not seem to provide them.
%global __provides_exclude_from ^%{_libdir}/ibtap/
# Its entry points are in assembly.
%global _lto_cflags %{nil}

%description
ibtap shows what InfiniBand, RoCE and iWARP software is doing, and why it
fails, hangs or is slow. It records kernel users through SystemTap, and
programs through a preloaded library that needs neither SystemTap nor root.

%package devel
Summary:        Headers of the library for ibtap's trace files
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
libibtap reads, merges and writes the trace files of ibtap.

%prep
%setup -q

%build
%configure --with-tapsetdir=%{_datadir}/systemtap/tapset --with-systemdsystemunitdir=/usr/lib/systemd/system
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
install -D -m 644 -t %{buildroot}%{_datadir}/ibtap/dygraphs %{SOURCE1} %{SOURCE2}
cp -r README.md NEWS.md docs %{buildroot}%{_datadir}/doc/ibtap
rm -rf %{buildroot}%{_datadir}/doc/ibtap/docs/manual

%postun
if [ "$1" = 0 ]; then
	rm -rf /var/cache/ibtap
fi

%files
%license COPYING
%doc %{_datadir}/doc/ibtap
%{_bindir}/ibtap
%{_libdir}/ibtap
%{_libdir}/libibtap.so.*
%{_datadir}/ibtap
%{_datadir}/systemtap/tapset/ofed*
%{_datadir}/bash-completion/completions/ibtap
%{_mandir}/man*/*
/usr/lib/systemd/system/ibtap-serve.service

%files devel
%{_includedir}/ibtap
%{_libdir}/libibtap.so
%{_libdir}/pkgconfig/ibtap.pc
