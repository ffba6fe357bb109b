# SPDX-License-Identifier: MIT
# Installs what runs dmaring capture as a service. The top Makefile includes this.

UNITDIR ?= $(PREFIX)/lib/systemd/system
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
DOCDIR ?= $(PREFIX)/share/doc/dmaring

UNIT := $(DESTDIR)$(UNITDIR)/dmaring-capture@.service

.PHONY: install-service uninstall-service

install: install-service
uninstall: uninstall-service

install-service:
	install -d $(DESTDIR)$(UNITDIR)
	sed 's|@bindir@|$(BINDIR)|' tools/service/dmaring-capture@.service >$(UNIT)
	chmod 644 $(UNIT)
	install -D -m 644 tools/service/60-dmaring.rules $(DESTDIR)$(UDEVDIR)/60-dmaring.rules
	install -D -m 644 tools/service/dmaring.sysusers $(DESTDIR)$(SYSUSERSDIR)/dmaring.conf
	install -D -m 644 tools/service/example.ini $(DESTDIR)$(DOCDIR)/example.ini

uninstall-service:
	rm -f $(UNIT) $(DESTDIR)$(UDEVDIR)/60-dmaring.rules $(DESTDIR)$(SYSUSERSDIR)/dmaring.conf \
		$(DESTDIR)$(DOCDIR)/example.ini
